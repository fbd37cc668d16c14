// Values as people type and read them, and the standard's constants.
#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "common/tpcc/tpcc.h"
#include "tests/unit/testing.h"

TEST(a_written_time_reads_back_the_same)
{
    struct random random = {1};
    struct error error;
    for (int i = 0; i < 2000; i++) {
        static const int64_t units[] = {NS_PER_US, NS_PER_MS, NS_PER_S};
        int64_t ns = units[i % 3] * random_between(&random, 0, 2000000), read = -1;
        assert_true(parse_time(text_duration(ns).text, &read, &error));
        assert_int_equal(read, ns);
    }
    int64_t ns = 0;
    assert_true(parse_time("1h30m", &ns, &error));
    assert_int_equal(ns, 5400 * NS_PER_S);
}

TEST(doubtful_values_are_refused)
{
    static const char *const times[] = {"", "5", "1h30", "-1s", "s", "1,5s", "1e400s", "9999999h"};
    static const char *const counts[] = {"", "1,500", "1.5", "-1", "0x10", "18446744073709551616"};
    static const char *const numbers[] = {"", "nan", "inf", "0,5", "1x", "1e999"};
    struct error error;
    for (size_t i = 0; i < ARRAY_LENGTH(times); i++)
        assert_false(parse_time(times[i], &(int64_t){0}, &error));
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++)
        assert_false(parse_count(counts[i], &(uint64_t){0}, &error));
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
        assert_false(parse_number(numbers[i], &(double){0}, &error));
}

TEST(foreign_text_loses_only_what_could_drive_a_terminal)
{
    char text[] = "a\033[2J\n\xff\xc3\xa9";
    assert_string_equal(text_make_printable(text, false), "a?[2J??\xc3\xa9");
    // Overlong, a surrogate, beyond Unicode, a C1 control, a line separator, and cut short.
    char odd[] = "\xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xc2\x9b \xe2\x80\xa8 \U0001f600 \xe2\x82";
    assert_string_equal(text_make_printable(odd, false), "?? ??? ???? ?? ??? \U0001f600 ??");
    assert_int_equal(text_width("a\u00e9\U0001f600b", 7), 3);
    char cut[3];
    text_copy(cut, sizeof cut, "a\xc3\xa9");
    assert_string_equal(cut, "a");
    struct text quoted = {0};
    text_add_shell_word(&quoted, "it's $HOME");
    assert_string_equal(quoted.bytes, "'it'\\''s $HOME'");
    free(quoted.bytes);
}

TEST(every_c_load_gets_a_legal_c_run)
{
    struct random random = {2};
    for (uint32_t round = 0; round < 256 * 50; round++) {
        uint32_t c_load = round % 256, c_run = tpcc_choose_c_run(&random, c_load);
        int delta = abs((int)c_run - (int)c_load);
        assert_in_range(c_run, 0, 255);
        assert_in_range(delta, 65, 119);
        assert_true(delta != 96 && delta != 112);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_written_time_reads_back_the_same),
        cmocka_unit_test(doubtful_values_are_refused),
        cmocka_unit_test(foreign_text_loses_only_what_could_drive_a_terminal),
        cmocka_unit_test(every_c_load_gets_a_legal_c_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
