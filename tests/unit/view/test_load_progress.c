#include "common/base/clock.h"
#include "controller/live/load_view.h"
#include "tests/unit/testing.h"

// Resumes at 4 of 10 warehouses at second 100, and loads two more by second 110.
static struct load_progress resumed_load(void)
{
    struct load_progress progress = {0};
    load_progress_add_agent(&progress, "one");
    struct load_stage stage = {.title = "loading", .units = "warehouses", .total = 10, .done = 4};
    load_progress_begin_stage(&progress, &stage, 100 * NS_PER_S);
    load_progress_begin_work(&progress, 0, "warehouse 5", 100 * NS_PER_S);
    load_progress_begin_work(&progress, 0, "warehouse 6", 100 * NS_PER_S);
    load_progress_begin_work(&progress, 0, "warehouse 7", 101 * NS_PER_S);
    load_progress_end_work(&progress, 0, "warehouse 6", 1, 70000000, 109 * NS_PER_S);
    load_progress_end_work(&progress, 0, "warehouse 5", 1, 80000000, 110 * NS_PER_S);
    return progress;
}

TEST(estimates_rest_on_this_attempt_alone)
{
    struct load_progress progress = resumed_load();
    assert_int_equal(load_progress_time_left_ns(&progress, 110 * NS_PER_S), 20 * NS_PER_S);
    assert_true(load_progress_mb_per_s(&progress, progress.bytes, 110 * NS_PER_S) == 15);
    load_progress_fini(&progress);
}

TEST(a_stall_does_not_run_the_estimate_down)
{
    struct load_progress progress = resumed_load();
    assert_int_equal(load_progress_time_left_ns(&progress, 112 * NS_PER_S), 18 * NS_PER_S);
    assert_int_equal(load_progress_time_left_ns(&progress, 900 * NS_PER_S), 15 * NS_PER_S);
    load_progress_fini(&progress);
}

TEST(uneven_units_give_no_estimate)
{
    struct load_progress progress = resumed_load();
    struct load_stage stage = {.title = "indexing", .units = "indexes", .total = 9, .uneven = true};
    load_progress_begin_stage(&progress, &stage, 120 * NS_PER_S);
    load_progress_end_work(&progress, 0, "item_pkey", 1, 0, 121 * NS_PER_S);
    assert_true(load_progress_time_left_ns(&progress, 121 * NS_PER_S) < 0);
    assert_int_equal(progress.agents[0].units, 1);
    load_progress_fini(&progress);
}

TEST(work_ends_by_its_text_or_with_its_agent)
{
    struct load_progress progress = resumed_load();
    assert_int_equal(progress.agents[0].work_count, 1);
    assert_string_equal(progress.agents[0].works[0].text, "warehouse 7");
    load_progress_lose_agent(&progress, 0);
    assert_int_equal(progress.agents[0].work_count, 0);
    load_progress_fini(&progress);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(estimates_rest_on_this_attempt_alone),
        cmocka_unit_test(a_stall_does_not_run_the_estimate_down),
        cmocka_unit_test(uneven_units_give_no_estimate),
        cmocka_unit_test(work_ends_by_its_text_or_with_its_agent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
