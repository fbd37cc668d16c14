#include "controller/live/display.h"
#include "tests/unit/testing.h"

TEST(each_line_is_printed_once)
{
    static struct events events;
    struct text out = {0};
    events_add(&events, "one");
    events_print_new(&events, &out);
    events_add(&events, "two\033[2J");
    events_print_new(&events, &out);
    events_print_new(&events, &out);
    assert_string_equal(out.bytes, "one\ntwo?[2J\n");
    free(out.bytes);
    events_fini(&events);
}

TEST(a_flood_keeps_the_latest_and_says_so)
{
    static struct events events;
    struct text out = {0};
    for (uint64_t number = 0; number < KEPT_EVENTS + 3; number++)
        events_add(&events, text_count(number).text);
    events_print_new(&events, &out);
    const char *start = "(3 earlier lines left out)\n3\n4\n";
    assert_memory_equal(out.bytes, start, strlen(start));
    free(out.bytes);
    events_fini(&events);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_line_is_printed_once),
        cmocka_unit_test(a_flood_keeps_the_latest_and_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
