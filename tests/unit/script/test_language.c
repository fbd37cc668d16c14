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
    text_add(trace, set->scripts->only_reads ? " reads" : " writes");
    script_client_free(client);
    script_seeds_fini(&seeds);
}

// `start` is how the load error begins, or else the warnings and then the steps.
static void expect(Pb__QueryProtocol protocol, const char *text, const char *start)
{
    Pb__Script script = PB__SCRIPT__INIT, *list = &script;
    script.origin = "f";
    script.text = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    Pb__ScriptSettings settings = PB__SCRIPT_SETTINGS__INIT;
    settings.n_scripts = 1;
    settings.scripts = &list;
    settings.protocol = protocol;
    struct error error = {0};
    struct text trace = {0};
    struct arena arena = {0};
    struct script_set *set = script_set_parse(&settings, &error);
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

TEST(scripts_are_split_and_filled_in)
{
    expect(SIMPLE, "-- a\nb ';' (;) $x$;$x$ \\; /*;*/;c", "[b ';' (;) $x$;$x$ ; /*;*/;][c] writes");
    expect(SIMPLE, "\xef\xbb\xbf\\set a \\\r\n1\r\nselect :a::int,\r\n:b",
           "[select 1::int,\n:b] reads");
    expect(SIMPLE, "select 1 for key share", "[select 1 for key share] writes");
    expect(SIMPLE, "\\if 0\na;\n\\elif 1\nb;\n\\else\nc;\n\\endif", "[b;] writes");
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
        cmocka_unit_test(scripts_are_split_and_filled_in),
        cmocka_unit_test(mistakes_are_named_with_their_place),
        cmocka_unit_test(limits_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
