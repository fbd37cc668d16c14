#include "common/base/bounds.h"
#include "common/base/text.h"
#include "common/script/client.h"
#include "tests/unit/testing.h"

#define SIMPLE PB__QUERY_PROTOCOL__SIMPLE
#define PREPARED PB__QUERY_PROTOCOL__PREPARED

static void add_steps(struct text *trace, const struct script_set *set)
{
    struct script_seeds seeds;
    struct script_step step;
    struct error error;
    script_seeds_init(&seeds, set, 42, 1, 0, 1);
    struct script_client *client = script_client_new(set, &seeds, 0);
    script_client_begin(client, 0);
    while (script_client_step(client, &step, &error) < SCRIPT_STEP_END) {
        text_add(trace, "[%s]", step.sql ? step.sql : "");
        for (uint32_t i = 0; step.sql && i < step.command->parameter_count; i++)
            text_add(trace, "(%s)", step.values[i] ? step.values[i] : "unbound");
        if (step.sql && step.command->store)
            assert_true(script_client_store(client, "c", "007", 3, &error));
    }
    if (step.kind == SCRIPT_STEP_ERROR)
        text_add(trace, "line %u: %s", step.line, error.message);
    static const char *const effects[] = {"reads", "may write", "writes"};
    text_add(trace, " %s", effects[set->scripts->effect]);
    script_client_free(client);
    script_seeds_fini(&seeds);
}

// The text `count` times, as scripts that are all called "f".
static struct script_set *parse_copies(Pb__QueryProtocol protocol, const char *text, size_t count,
                                       struct error *error)
{
    Pb__Script script = PB__SCRIPT__INIT, *list[] = {&script, &script, &script};
    assert_true(count <= ARRAY_LENGTH(list));
    script.origin = "f";
    script.text = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    Pb__ScriptSettings settings = PB__SCRIPT_SETTINGS__INIT;
    settings.n_scripts = count;
    settings.scripts = list;
    settings.protocol = protocol;
    return script_set_parse(&settings, error);
}

// `start` is how the load error begins, or else the warnings and then the steps.
static void expect(Pb__QueryProtocol protocol, const char *text, const char *start)
{
    struct error error = {0};
    struct text trace = {0};
    struct arena arena = {0};
    struct script_set *set = parse_copies(protocol, text, 1, &error);
    text_add(&trace, "%s", error.message);
    if (set) {
        for (char **warning = script_set_warnings(set, false, &arena); *warning; warning++)
            text_add(&trace, "%s", *warning);
        add_steps(&trace, set);
    }
    if (strncmp(trace.bytes, start, strlen(start)) != 0)
        fail_msg("%.200s\ngave %s\nnot %s", text, trace.bytes, start);
    script_set_free(set);
    arena_clear(&arena);
    free(trace.bytes);
}

TEST(expressions_have_pgbenchs_values)
{
    static const char *const cases[][2] = {
        {"hash(10, 5432)", "[-5817877081768721676]"},
        {"hash_fnv1a(-1, 1)", "[-280853605209635300]"},
        {"hash_murmur2(0, 0)", "[8217090173679840641]"},
        {"hash_murmur2(-1, 1)", "[1123455060992376216]"},
        {"hash_fnv1a(10, 5432)", "[-7793829335365542153]"},
        {"hash_fnv1a(0, 0)", "[-6284781860667377211]"},
        {"permute(0, 4, 5432) * 100 + permute(1, 4, 5432) * 10 + permute(2, 4, 5432)", "[321]"},
        {"permute(1, 1000000, 42)", "[506046]"},
        {"permute(-1, 1000, 42)", "[510]"},
        {":default_seed", "[4306334408478191133]"},
        {"random(1, 1000000)", "[668251]"},
        {"(1|2&4) + (1<<2+1) + (~1+1) + 1--2", "[8]"},
        {"int(2.5) + int(3.5)", "[6]"},
        {"-9223372036854775808", "[-9223372036854775808]"},
        {"null or true", "[NULL]"},
        {"case when 1 > 2 then 1 when pi() >= 3 then 1 / 3. end", "[0.333333333333333]"},
        {"1 / 0", "line 1: division by zero"},
        {"1 < 2 < 3", "f:1:14: comparisons cannot"},
        {"rando(1, 2)", "f:1:8: there is no function rando(); did you mean random()?"},
        {"1;", "f:1:9: expected an operator"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        char *text = text_format("\\set x %s\n:x", cases[i][0]);
        expect(SIMPLE, text, cases[i][1]);
        free(text);
    }
}

TEST(distributions_draw_pgbenchs_values)
{
    expect(SIMPLE,
           "\\set a random(1, 1000000)\n\\set b random_exponential(1, 1000000, 5.0)\n"
           "\\set c random_gaussian(1, 1000000, 4.0)\n\\set d random_zipfian(1, 1000000, 1.5)\n"
           ":a :b :c :d",
           "[668251 332579 436118 12]");
}

static struct script_client *first_client(const struct script_set *set)
{
    struct script_seeds seeds;
    assert_non_null(set);
    script_seeds_init(&seeds, set, 42, 1, 0, 1);
    struct script_client *client = script_client_new(set, &seeds, 0);
    script_seeds_fini(&seeds);
    return client;
}

static const char *next_sql(struct script_client *client)
{
    struct script_step step;
    struct error error;
    assert_int_equal(script_client_step(client, &step, &error), SCRIPT_STEP_SQL);
    return step.sql;
}

TEST(a_retry_puts_back_the_draws_but_not_the_variables)
{
    struct error error;
    struct script_set *set = parse_copies(
        SIMPLE, "\\set client_id :client_id + 1\n\\set r random(1, 1000000)\n:client_id :r", 1,
        &error);
    struct script_client *client = first_client(set);
    script_client_begin(client, 0);
    assert_string_equal(next_sql(client), "1 668251");
    script_client_retry(client);
    assert_string_equal(next_sql(client), "2 668251");
    script_client_begin(client, 0);
    assert_string_not_equal(next_sql(client), "3 668251");
    script_client_free(client);
    script_set_free(set);
}

TEST(scripts_are_chosen_by_weight_without_using_up_draws)
{
    struct error error;
    struct script_set *set = parse_copies(SIMPLE, "\\set r random(1, 1000000)\n:r", 3, &error);
    struct script_client *client = first_client(set);
    uint32_t counts[3] = {0};
    for (int i = 0; i < 10000; i++)
        counts[script_client_choose(client,
                                    (uint32_t[]){MAX_SCRIPT_WEIGHT / 9, 0, MAX_SCRIPT_WEIGHT})]++;
    assert_in_range(counts[0], 880, 1120); // four standard deviations
    assert_int_equal(counts[1], 0);
    script_client_begin(client, 2);
    assert_string_equal(next_sql(client), "668251");
    script_client_free(client);
    script_set_free(set);
}

TEST(builtins_are_found_by_prefix_and_send_pgbenchs_commands)
{
    static const struct {
        const char *prefix;
        uint32_t commands;
        bool only_reads;
    } cases[] = {{"t", 7, false}, {"si", 5, false}, {"select-only", 1, true}};
    struct error error;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        const char *text = script_find_builtin(cases[i].prefix, &error)->text;
        struct script_set *set = parse_copies(PREPARED, text, 1, &error);
        assert_int_equal(set->command_count, cases[i].commands);
        assert_int_equal(set->scripts->effect, cases[i].only_reads ? SCRIPT_READS : SCRIPT_WRITES);
        script_set_free(set);
    }
    assert_null(script_find_builtin("s", &error));
    assert_null(script_find_builtin("tpcc", &error));
}

TEST(a_command_reads_writes_or_is_not_known)
{
    static const struct {
        const char *sql;
        enum script_effect effect;
        bool seeks_rows;
    } cases[] = {
        {"select count(t.a), rank() over () from app.t where t.b in (1)", SCRIPT_READS, true},
        {"(select prepared, t.update from t) union select 1 as delete, 2", SCRIPT_READS, false},
        {"select buy(1) where true", SCRIPT_MAY_WRITE, false},
        {"select app.rank(1)", SCRIPT_MAY_WRITE, false},
        {"select * from app . /* c */ round (1)", SCRIPT_MAY_WRITE, false},
        {"select \"count\"(1)", SCRIPT_MAY_WRITE, false},
        {"explain update t set a = 1", SCRIPT_MAY_WRITE, false},
        {"declare c cursor for select 1", SCRIPT_MAY_WRITE, false},
        {"execute p(1)", SCRIPT_MAY_WRITE, true},
        {"call p()", SCRIPT_MAY_WRITE, false},
        {"do $$ begin delete from t; end $$", SCRIPT_MAY_WRITE, false},
        {"select 1 \\; update t set a = 1 where b", SCRIPT_WRITES, true},
        {"with d as (delete from t) select 1", SCRIPT_WRITES, false},
        {"with d as (select 1) insert into t select * from d where a", SCRIPT_WRITES, true},
        {"select a from t where b for no key update", SCRIPT_WRITES, true},
        {"select nextval('s')", SCRIPT_WRITES, false},
        {"begin read write", SCRIPT_WRITES, false},
        {"select * into u from t where false", SCRIPT_WRITES, false},
        {"create table u as select * from t where false", SCRIPT_WRITES, false},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct error error;
        struct script_set *set = parse_copies(SIMPLE, cases[i].sql, 1, &error);
        const struct script_command *command = set->scripts->commands;
        if (command->effect != cases[i].effect || command->seeks_rows != cases[i].seeks_rows)
            fail_msg("%s", cases[i].sql);
        script_set_free(set);
    }
}

TEST(scripts_are_split_and_filled_in)
{
    expect(SIMPLE, "-- a\nb ';' (;) $x$;$x$ \\; /*;*/;c",
           "[b ';' (;) $x$;$x$ ; /*;*/;][c] may write");
    expect(SIMPLE, "\xef\xbb\xbf\\set a \\\r\n1\r\nselect :a::int,\r\n:b",
           "[select 1::int,\n:b] reads");
    expect(SIMPLE, "select 1 for key share", "[select 1 for key share] writes");
    expect(SIMPLE, "\\if 0\na;\n\\elif 1\nb;\n\\else\nc;\n\\endif", "[b;] may write");
    expect(PREPARED, "select c\\gset p\n\\set n :pc + 1\n:pc :n", "[select c][$1 $2](007)(8)");
}

TEST(mistakes_are_named_with_their_place)
{
    expect(SIMPLE, "a;\n  \\shell ls", "f:2:3: \\shell and \\setshell are refused");
    expect(SIMPLE, "a;\n\\if 1\n", "f:2:1: this \\if is never closed");
    expect(SIMPLE, "\xff\xfes", "f:1:1: the script is saved as UTF-16");
    expect(SIMPLE, "-- a\n", "f:1:1: the script has no commands");
    expect(SIMPLE, "\\set a :scale", "f:1: :scale is used but never set");
    expect(PREPARED, "select\n:typo", "f:2: :typo is never set");
    expect(PREPARED, "select ':client_id'", "f:1: :client_id is inside quotes");
    expect(SIMPLE, "copy t to '/f';\na \\; COPY (b) TO STDOUT",
           "[copy t to '/f';]line 2: a script cannot use COPY");
    expect(PREPARED, "\\startpipeline", "[]line 1: the script ends with a pipeline open");
}

TEST(limits_are_exact)
{
    struct text text = {0};
    text_add(&text, "\\set x ");
    for (int i = 0; i < MAX_SCRIPT_NESTING; i++)
        text_add(&text, "-");
    text_add(&text, "1");
    expect(SIMPLE, text.bytes, " reads");
    text.length--;
    text_add(&text, "-1");
    expect(SIMPLE, text.bytes, "f:1:109: the expression nests more than 100 deep");
    text.length = 0;
    for (int i = 0; i < MAX_SCRIPT_COMMANDS; i++)
        text_add(&text, "a;\n");
    expect(SIMPLE, text.bytes, "[a;]");
    text_add(&text, "a;");
    expect(SIMPLE, text.bytes, "f:10001:1: the scripts hold more than");
    free(text.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_have_pgbenchs_values),
        cmocka_unit_test(distributions_draw_pgbenchs_values),
        cmocka_unit_test(a_retry_puts_back_the_draws_but_not_the_variables),
        cmocka_unit_test(scripts_are_chosen_by_weight_without_using_up_draws),
        cmocka_unit_test(builtins_are_found_by_prefix_and_send_pgbenchs_commands),
        cmocka_unit_test(a_command_reads_writes_or_is_not_known),
        cmocka_unit_test(scripts_are_split_and_filled_in),
        cmocka_unit_test(mistakes_are_named_with_their_place),
        cmocka_unit_test(limits_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
