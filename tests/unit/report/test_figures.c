#include "controller/workloads/tpcc/rules.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <math.h>

static struct arena arena;
static struct interval *next_second;
static struct summary *summary;

// Two agents with 20 warehouses; 2 s of warm-up, then 4 s measured.
static int set_up(void **state)
{
    (void)state;
    next_second = interval_new(TRANSACTION_TYPES, 0);
    summary = invent_summary(invent_header(&arena, 2, 2 * NS_PER_S, 4 * NS_PER_S));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    summary_free(summary);
    interval_free(next_second);
    arena_clear(&arena);
    return 0;
}

// Each second also has seven Payments.
static void play(int seconds, uint64_t unmeasured_orders, uint64_t measured_orders)
{
    while (seconds-- > 0) {
        invent_commits(&next_second->unmeasured[TRANSACTION_NEW_ORDER], unmeasured_orders, 900000);
        invent_commits(&next_second->measured[TRANSACTION_NEW_ORDER], measured_orders, 1000);
        invent_commits(&next_second->measured[TRANSACTION_PAYMENT], 7, 500);
        add_invented(summary, invent_second(&arena, next_second, summary->order.next_second));
    }
}

TEST(the_figures_are_right_after_every_record)
{
    play(2, 10, 0);
    assert_true(summary->measured_s == 0 && tpcc_nopm(summary->measured) == 0);
    play(1, 6, 4);
    assert_true(summary->measured_s == 1 && tpcc_nopm(summary->measured) == 240);
    play(3, 0, 8);
    assert_true(summary->measured_s == 4 && tpcc_nopm(summary->measured) == 420);
    // These end in the drain, so they give their latency and are no part of the NOPM.
    struct tally *drained = &next_second->unmeasured[TRANSACTION_NEW_ORDER];
    invent_commits(drained, 100, 950000);
    histogram_add(&drained->wrapped_latency_us, &drained->latency_us);
    add_invented(summary, invent_second(&arena, next_second, 6));
    assert_true(summary->measured_s == 4 && tpcc_nopm(summary->measured) == 420);

    assert_int_equal(summary_completed(summary), 28 + 4 * 7);
    assert_int_equal(summary->all->measured.time.database_us, 28 * 1000 + 4 * 7 * 500);
    assert_int_equal(summary_whole_run(summary).committed, 26 + 28 + 100 + 6 * 7);
    // Six crossed the start and 100 the end. Only the warm-up's own 20 are left out.
    const struct spread *orders =
        &summary->transactions[TRANSACTION_NEW_ORDER].measured.latency_us.spread;
    assert_int_equal(orders->count, 6 + 28 + 100);
    assert_int_equal(orders->sum, 6 * 900000 + 28 * 1000 + 100 * 950000);
    assert_int_equal(
        span_type(summary->whole_run, TRANSACTION_NEW_ORDER)->measured.latency_us.spread.count,
        20 + 6 + 28 + 100);

    add_invented(summary, invent_finish(&arena, 0, NULL, NULL));
    add_invented(summary, invent_finish(&arena, 1, NULL, NULL));
    assert_false(summary->complete);
    add_invented(summary, invent_end(&arena));
    assert_true(summary->complete);
}

TEST(the_catalog_says_what_counts_and_what_is_deferred)
{
    Pb__TransactionType *payment = summary->catalog->types[TRANSACTION_PAYMENT];
    payment->is_leading = payment->deferred = true;
    play(3, 0, 3);
    assert_true(tpcc_nopm(summary->measured) == 600);
    assert_int_equal(tpcc_response_times(summary, TRANSACTION_NEW_ORDER, false, 5).answered, 3);
    assert_int_equal(tpcc_response_times(summary, TRANSACTION_PAYMENT, false, 5).answered, 0);
}

TEST(a_stop_ends_the_measured_interval)
{
    play(3, 0, 5);
    add_invented(summary, invent_stop(&arena, 3500 * NS_PER_MS));
    play(1, 0, 4);
    play(1, 0, 50);
    assert_true(summary->measured_s == 1.5 && tpcc_nopm(summary->measured) == 360);
}

TEST(a_stop_that_is_recorded_late_does_not_inflate_the_rate)
{
    play(5, 0, 5);
    add_invented(summary, invent_stop(&arena, 3 * NS_PER_S));
    assert_true(summary->measured_s == 3 && tpcc_nopm(summary->measured) == 300);
}

TEST(a_window_takes_all_that_ended_in_it)
{
    Pb__Header *header = invent_header(&arena, 2, 2 * NS_PER_S, 4 * NS_PER_S);
    header->window = message_new(&arena, &pb__window__descriptor);
    header->window->from_s = 1;
    header->window->to_s = 3;
    summary_free(summary);
    summary = invent_summary(header);
    play(2, 10, 0);
    play(4, 6, 2);
    assert_true(summary->measured_s == 2 && tpcc_nopm(summary->measured) == 540);
}

TEST(the_recent_rate_forgets_older_seconds)
{
    play(REMEMBERED_SECONDS - 3, 7, 0);
    play(10, 2, 0);
    assert_true(summary_recent_leading_tps(summary, 10) == 2);
    assert_true(summary_recent_leading_tps(summary, 20) == 4.5);
}

TEST(errors_are_kept_by_arrival_and_by_frequency)
{
    interval_count_error(next_second, "XX000", "two\nlines", 1);
    play(1, 0, 0);
    interval_count_error(next_second, "40001", "conflict", 5);
    interval_count_error(next_second, "XX000", "again", 1);
    play(1, 0, 0);
    assert_string_equal(summary->outside->errors[0].sqlstate, "XX000");
    assert_string_equal(summary->fleet->errors[0].sqlstate, "40001");
    assert_string_equal(summary->fleet->errors[1].sample, "two lines");
    assert_int_equal(summary->fleet->errors[1].count, 2);
}

TEST(outages_can_be_merged_again_as_the_run_goes_on)
{
    add_invented(summary, invent_outage(&arena, 1, 0, false));
    for (int second = 1; second <= 2; second++) {
        play(1, 0, 0);
        summary_conclude(summary);
        assert_int_equal(summary->outages.count, 1);
        assert_int_equal(summary->outages.merged[0].end_ns, second * NS_PER_S);
    }
}

TEST(only_the_standard_pacing_has_an_efficiency)
{
    Pb__Workload *workload = summary->header->workload;
    play(3, 0, 4);
    assert_float_equal(tpcc_workload_rules.efficiency(summary), 93.3126, 1e-3);
    workload->wait_scale = 0.5;
    assert_true(isnan(tpcc_workload_rules.efficiency(summary)));
    assert_float_equal(tpcc_percent_of_ceiling(summary), 46.6563, 1e-3);

    // 200 terminals, each with a New-Order every 15 s.
    memcpy(workload->deck, (uint32_t[]){3, 0, 0, 0, 0}, TRANSACTION_TYPES * sizeof(uint32_t));
    assert_float_equal(tpcc_ceiling_nopm(workload), 800, 1e-3);
    workload->wait_scale = 1;
    assert_true(isnan(tpcc_workload_rules.efficiency(summary)));
    workload->wait_scale = 0;
    assert_true(isnan(tpcc_ceiling_nopm(workload)));
}

TEST(the_limit_is_missed_exactly_when_the_reported_p90_reaches_it)
{
    struct histogram *times = &summary->transactions[TRANSACTION_PAYMENT].measured.latency_us;
    struct random random = {1};
    int missed = 0;
    for (int trial = 0; trial < 2000; trial++) {
        histogram_reset(times);
        for (uint32_t count = random_between(&random, 0, 40); count > 0; count--)
            histogram_record(times, random_between(&random, 4950000, 5002000));
        struct response_times response =
            tpcc_response_times(summary, TRANSACTION_PAYMENT, false, 5);
        bool misses = 10 * response.slow > response.answered;
        assert_int_equal(misses, response.p90.least >= 5000000);
        missed += misses;
    }
    assert_in_range(missed, 50, 1950);
}

#define SET_UP(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SET_UP(the_figures_are_right_after_every_record),
        SET_UP(the_catalog_says_what_counts_and_what_is_deferred),
        SET_UP(a_stop_ends_the_measured_interval),
        SET_UP(a_stop_that_is_recorded_late_does_not_inflate_the_rate),
        SET_UP(a_window_takes_all_that_ended_in_it),
        SET_UP(the_recent_rate_forgets_older_seconds),
        SET_UP(errors_are_kept_by_arrival_and_by_frequency),
        SET_UP(outages_can_be_merged_again_as_the_run_goes_on),
        SET_UP(only_the_standard_pacing_has_an_efficiency),
        SET_UP(the_limit_is_missed_exactly_when_the_reported_p90_reaches_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
