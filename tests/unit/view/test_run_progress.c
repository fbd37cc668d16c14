#include "controller/live/metrics.h"
#include "controller/live/run_screen.h"
#include "tests/unit/testing.h"
#include "tests/unit/view/invented_run.h"

#include <math.h>

// Two agents; 2 s of warm-up, then 4 s measured.
struct fixture {
    struct arena arena;
    struct interval *interval;
    struct run_progress *progress;
};

static int set_up(void **state)
{
    struct fixture *fixture = memory_new(1, sizeof *fixture);
    fixture->interval = interval_new(TRANSACTION_TYPES, 0);
    fixture->progress =
        run_progress_new(invent_header(&fixture->arena, 2, 2 * NS_PER_S, 4 * NS_PER_S));
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    run_progress_free(fixture->progress);
    interval_free(fixture->interval);
    arena_clear(&fixture->arena);
    free(fixture);
    return 0;
}

static void add_new_orders(struct fixture *fixture, uint64_t unmeasured, uint64_t measured)
{
    invent_commits(&fixture->interval->unmeasured[TRANSACTION_NEW_ORDER], unmeasured, 900000);
    invent_commits(&fixture->interval->measured[TRANSACTION_NEW_ORDER], measured, 1000);
    run_progress_add(fixture->progress,
                     invent_second(&fixture->arena, fixture->interval, fixture->progress->seconds));
}

static void stop_at(struct fixture *fixture, int64_t at_ns)
{
    Pb__Stopped stopped = PB__STOPPED__INIT;
    stopped.at_ns = at_ns;
    Pb__Record record = PB__RECORD__INIT;
    record.kind_case = PB__RECORD__KIND_STOPPED;
    record.stopped = &stopped;
    run_progress_add(fixture->progress, &record);
}

static void assert_line(struct fixture *fixture, int64_t at_ms, const char *expected)
{
    struct text line = {0};
    fixture->progress->at_ns = at_ms * NS_PER_MS;
    run_screen_describe(fixture->progress, &line);
    assert_string_equal(line.bytes, expected);
    free(line.bytes);
}

static void assert_metrics_have(struct fixture *fixture, const char *sample)
{
    struct text page = {0};
    metrics_write(fixture->progress, &page);
    if (!strstr(page.bytes, arena_format(&fixture->arena, "\n%s\n", sample)))
        fail_msg("no %s", sample);
    free(page.bytes);
}

static void phases_follow_the_clock(void **state)
{
    assert_line(*state, -300, "starting");
    assert_line(*state, 500, "warm-up, 2s left");
    assert_line(*state, 2000, "measuring, 4s left");
    assert_line(*state, 7000, "draining, up to 29s left");
    stop_at(*state, 1 * NS_PER_S);
    assert_line(*state, 500, "warm-up, 1s left");
    assert_line(*state, 1000, "draining, up to 30s left");
}

static void the_warm_up_stays_out_of_the_measured_figures(void **state)
{
    add_new_orders(*state, 10, 0);
    add_new_orders(*state, 10, 0);
    assert_line(*state, 2500,
                "measuring, 4s left: 600 NOPM in the last 2s, New-Order p90 900 ms, 0 errors, "
                "0 retries");
    add_new_orders(*state, 6, 4);
    assert_line(*state, 3500,
                "measuring, 3s left: 600 NOPM in the last 3s, 240 measured (efficiency 93.3%), "
                "New-Order p90 1.00 ms, 0 errors, 0 retries");
}

static void a_stop_ends_the_measured_figures(void **state)
{
    struct fixture *fixture = *state;
    add_new_orders(fixture, 0, 0);
    add_new_orders(fixture, 0, 0);
    add_new_orders(fixture, 0, 5);
    stop_at(fixture, 3 * NS_PER_S);
    add_new_orders(fixture, 0, 50);
    assert_true(run_progress_measured_nopm(fixture->progress) == 300);
}

static void an_unpaced_run_has_no_efficiency(void **state)
{
    struct fixture *fixture = *state;
    fixture->progress->header->workload->wait_scale = 0;
    for (int second = 0; second < 3; second++)
        add_new_orders(fixture, 0, 5);
    assert_true(isnan(run_progress_efficiency(fixture->progress)));
}

static void recent_throughput_forgets_older_seconds(void **state)
{
    struct fixture *fixture = *state;
    for (int second = 0; second < CHART_SECONDS - 3; second++)
        add_new_orders(fixture, 7, 0);
    for (int second = 0; second < RECENT_SECONDS; second++)
        add_new_orders(fixture, 2, 0);
    assert_true(run_progress_recent_nopm(fixture->progress) == 120);
}

static void an_outage_lasts_until_every_endpoint_is_back(void **state)
{
    struct fixture *fixture = *state;
    run_progress_add(fixture->progress, invent_outage(&fixture->arena, 1, 0, false));
    run_progress_add(fixture->progress, invent_outage(&fixture->arena, 1, 63, false));
    run_progress_add(fixture->progress, invent_outage(&fixture->arena, 1, 0, true));
    run_progress_add(fixture->progress, invent_loss(&fixture->arena, 0));
    assert_line(fixture, -1, "starting, 1 agent lost, outage on 1 agent");
    run_progress_add(fixture->progress, invent_outage(&fixture->arena, 1, 63, true));
    assert_line(fixture, -1, "starting, 1 agent lost");
}

static void metrics_count_the_whole_run_in_cumulative_buckets(void **state)
{
    add_new_orders(*state, 10, 0);
    add_new_orders(*state, 10, 0);
    add_new_orders(*state, 6, 4);
    assert_metrics_have(
        *state, "orderstorm_transactions_total{type=\"new_order\",outcome=\"committed\"} 30");
    assert_metrics_have(*state,
                        "orderstorm_latency_seconds_bucket{le=\"0.0005\",type=\"new_order\"} 0\n"
                        "orderstorm_latency_seconds_bucket{le=\"0.001\",type=\"new_order\"} 4");
    assert_metrics_have(*state,
                        "orderstorm_latency_seconds_bucket{le=\"0.5\",type=\"new_order\"} 4\n"
                        "orderstorm_latency_seconds_bucket{le=\"1\",type=\"new_order\"} 30");
    assert_metrics_have(*state, "orderstorm_latency_seconds_sum{type=\"new_order\"} 23.404");
}

static void a_name_stays_one_label_value(void **state)
{
    struct fixture *fixture = *state;
    char *name = fixture->progress->header->agents[0]->name;
    memcpy(name, "a\"}\\\n\xff", sizeof "a\"}\\\n\xff");
    assert_metrics_have(fixture, "orderstorm_agent_busy_ratio{agent=\"a\\\"}\\\\??\"} 0");
}

#define SET_UP(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SET_UP(phases_follow_the_clock),
        SET_UP(the_warm_up_stays_out_of_the_measured_figures),
        SET_UP(a_stop_ends_the_measured_figures),
        SET_UP(an_unpaced_run_has_no_efficiency),
        SET_UP(recent_throughput_forgets_older_seconds),
        SET_UP(an_outage_lasts_until_every_endpoint_is_back),
        SET_UP(metrics_count_the_whole_run_in_cumulative_buckets),
        SET_UP(a_name_stays_one_label_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
