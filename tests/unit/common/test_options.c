// Command lines, against a table of their own.
#include "common/cli/options.h"
#include "tests/unit/testing.h"

static struct settings {
    uint64_t count;
    const char *db;
    const char *label;
    bool dry_run;
} settings;

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct option_spec specs[] = {
    {.name = "count", .letter = 'c', .kind = OPTION_COUNT, FIELD(count), .value_name = "N"},
    {.name = "db", .kind = OPTION_TEXT, FIELD(db), .value_name = "DB", .secret = true},
    {.name = "label", .kind = OPTION_TEXT, FIELD(label)},
    {.name = "dry-run", .kind = OPTION_FLAG, FIELD(dry_run)},
    {0},
};
static const struct option_group group = {"Options", specs};
static const struct option_binding bindings[] = {{&group, 0}, {0}};
static const struct usage usage = {.name = "x", .max_operands = 1, .bindings = bindings};

static struct invocation invocation;
static char *words[8];

// `line` has | between its words. Gives the command as a result repeats it, or the error.
static const char *parse(const char *line)
{
    static char copy[200];
    static struct error error;
    int count = 0;
    snprintf(copy, sizeof copy, "%s", line);
    for (char *rest = copy; rest;)
        words[count++] = strsep(&rest, "|");
    invocation_fini(&invocation);
    settings = (struct settings){0};
    return options_parse(&invocation, &usage, &settings, count, words, &error) ? invocation.command
                                                                               : error.message;
}

TEST(every_spelling_gives_the_value)
{
    static const char *const lines[] = {"-c|12",      "-c12",       "-c=12",      "--count|12",
                                        "--count=12", "--COUNT=12", "--count 12", "a|-c|1|-c|12"};
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        parse(lines[i]);
        assert_int_equal(settings.count, 12);
    }
    assert_string_equal(parse("--Dry_Run|no"), "x --Dry_Run no");
    assert_true(settings.dry_run);
    assert_string_equal(parse("--dry-run=no"), "x --dry-run=no");
    assert_false(settings.dry_run);
    assert_string_equal(parse("--label|-a|--|--count"), "x --label=-a -- --count");
    assert_string_equal(invocation.operands.items[0], "--count");
    parse("--label==--a");
    assert_string_equal(settings.label, "=--a");
}

TEST(a_slip_is_named)
{
    static const char *const cases[][2] = {
        {"--cou|1", "unknown option --cou; did you mean --count?"},
        {"-count|1", "unknown option -count; did you mean --count?"},
        {"-z9", "unknown option -z; see \"x --help\""},
        {"--dbb=secret", "unknown option --dbb; did you mean --db?"},
        {"-c", "-c needs a value; write -c N"},
        {"--count", "--count needs a value; write --count N"},
        {"--db|--dry-run", "--db needs a value; write --db DB"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_string_equal(parse(cases[i][0]), cases[i][1]);
    assert_non_null(strstr(parse("a|--db|host=h|secret"), "argument 4 is unexpected"));
}

TEST(a_secret_is_wiped_and_not_repeated)
{
    assert_string_equal(parse("--db|one|--DB=two|--db three"),
                        "x --db \"$DB\" --DB \"$DB\" --db \"$DB\"");
    assert_string_equal(settings.db, "three");
    assert_string_equal(words[1], "xxx");
    assert_string_equal(words[2], "--db=xxx");
    assert_string_equal(words[3], "--db=xxxxx");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_value),
        cmocka_unit_test(a_slip_is_named),
        cmocka_unit_test(a_secret_is_wiped_and_not_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
