#include "controller/live/run_progress.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <curses.h>

// Two agents; 2 s of warm-up, then 4 s measured.
struct fixture {
    struct arena arena;
    struct interval *interval;
    struct summary *summary;
    struct span *period; // the seconds since the latest line with figures, or NULL
    Pb__AgentStatus statuses[2];
    uint32_t reported_seconds[2];
    struct run_progress progress;
};

static int set_up(void **state)
{
    struct fixture *fixture = memory_new(1, sizeof *fixture);
    fixture->interval = interval_new(TRANSACTION_TYPES, 0);
    Pb__Header *header = invent_header(&fixture->arena, 2, 2 * NS_PER_S, 4 * NS_PER_S);
    header->agents[0]->name = "a\"}\\\n\xff";
    header->agents[1]->name = "far";
    fixture->summary = invent_summary(header);
    fixture->progress = (struct run_progress){fixture->summary, -1, fixture->statuses,
                                              .reported_seconds = fixture->reported_seconds};
    fixture->reported_seconds[0] = fixture->reported_seconds[1] = 6;
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    span_free(fixture->period);
    summary_free(fixture->summary);
    interval_free(fixture->interval);
    arena_clear(&fixture->arena);
    free(fixture);
    return 0;
}

static void add_new_orders(struct fixture *fixture, uint64_t unmeasured, uint64_t measured)
{
    invent_commits(&fixture->interval->unmeasured[TRANSACTION_NEW_ORDER], unmeasured, 900000);
    invent_commits(&fixture->interval->measured[TRANSACTION_NEW_ORDER], measured, 1000);
    uint32_t second = fixture->summary->order.next_second;
    Pb__Record *record = invent_second(&fixture->arena, fixture->interval, second);
    add_invented(fixture->summary, record);
    if (!fixture->period) {
        fixture->period = span_new(fixture->summary->workload, true, second * NS_PER_S, INT64_MAX);
        fixture->period->is_window = true;
    }
    span_add_second(fixture->period, record->interval);
    fixture->period->seconds++;
}

// Ends the period.
static void assert_period(struct fixture *fixture, const char *expected)
{
    struct text line = {0};
    run_describe_period(&fixture->progress, fixture->period, &line);
    assert_string_equal(line.bytes, expected);
    free(line.bytes);
    span_free(fixture->period);
    fixture->period = NULL;
}

// A drawn screen has the figures of the measured interval, which the lines leave out.
static bool screen_has(struct fixture *fixture, const char *words)
{
    FILE *nowhere = fopen("/dev/null", "r+");
    SCREEN *screen = newterm("vt100", nowhere, nowhere);
    assert_non_null(screen);
    resize_term(40, 120);
    fixture->progress.at_ns = fixture->summary->order.next_second * NS_PER_S;
    struct canvas canvas = canvas_begin(false);
    run_screen_draw(&fixture->progress, &canvas);
    bool is_found = false;
    for (int row = 0; row < canvas.rows; row++) {
        char text[256] = "";
        mvinnstr(row, 0, text, sizeof text - 1);
        is_found |= strstr(text, words) != NULL;
    }
    endwin();
    delscreen(screen);
    fclose(nowhere);
    return is_found;
}

static void assert_line(struct fixture *fixture, int64_t at_ms, const char *expected)
{
    struct text line = {0};
    fixture->progress.at_ns = at_ms * NS_PER_MS;
    run_screen_describe(&fixture->progress, &line);
    assert_string_equal(line.bytes, expected);
    free(line.bytes);
}

static void assert_metrics_have(struct fixture *fixture, const char *sample)
{
    struct text page = {0};
    metrics_write(&fixture->progress, &page);
    if (!strstr(page.bytes, arena_format(&fixture->arena, "\n%s\n", sample)))
        fail_msg("no %s", sample);
    free(page.bytes);
}

static void phases_follow_the_clock(void **state)
{
    assert_line(*state, -300, "starting");
    assert_line(*state, 500, "warm-up at 0s, 2s left");
    assert_line(*state, 2000, "measuring at 2s, 4s left");
    assert_line(*state, 7000, "draining at 7s, up to 29s left");
    struct fixture *fixture = *state;
    add_invented(fixture->summary, invent_stop(&fixture->arena, 1 * NS_PER_S));
    assert_line(*state, 500, "warm-up at 0s, 1s left");
    assert_line(*state, 1000, "draining at 1s, up to 30s left");
}

static void the_warm_up_stays_out_of_the_measured_figures(void **state)
{
    add_new_orders(*state, 10, 0);
    add_new_orders(*state, 10, 0);
    assert_period(*state, "warm-up at 2s, 0s left: 600 NOPM in the last 2s (10 tps), "
                          "New-Order p90 900 ms, 0 errors, 0 retries");
    add_new_orders(*state, 0, 4);
    assert_period(*state, "measuring at 3s, 3s left: 240 NOPM in the last 1s (4 tps), "
                          "New-Order p90 1.00 ms, 0 errors, 0 retries");
    assert_true(screen_has(*state, "93.3% efficiency"));
}

static void a_standstill_shows_in_its_own_line(void **state)
{
    for (int second = 0; second < 3; second++)
        add_new_orders(*state, 0, 100);
    assert_period(*state, "measuring at 3s, 3s left: 6,000 NOPM in the last 3s (100 tps), "
                          "New-Order p90 1.00 ms, 0 errors, 0 retries");
    add_new_orders(*state, 0, 0);
    assert_period(*state,
                  "measuring at 4s, 2s left: 0 NOPM in the last 1s (0 tps), 0 errors, 0 retries");
}

static void a_silent_agent_is_named_in_place_of_stale_figures(void **state)
{
    struct fixture *fixture = *state;
    add_new_orders(fixture, 10, 0);
    fixture->reported_seconds[1] = 1;
    assert_line(fixture, 4000, "measuring at 4s, 2s left");
    assert_line(fixture, 5000,
                "measuring at 5s, 1s left: waiting for agent far (no report for 4s)");
    assert_line(
        fixture, 10000,
        "draining at 10s, up to 26s left: waiting for agent far (no report for 9s) and 1 more");
}

static void an_unpaced_run_has_no_efficiency(void **state)
{
    struct fixture *fixture = *state;
    fixture->summary->header->workload->wait_scale = 0;
    for (int second = 0; second < 3; second++)
        add_new_orders(fixture, 0, 5);
    assert_period(fixture, "measuring at 3s, 3s left: 300 NOPM in the last 3s (5 tps), "
                           "New-Order p90 1.00 ms, 0 errors, 0 retries");
    assert_true(screen_has(fixture, "300 measured"));
    assert_false(screen_has(fixture, "efficiency"));
}

static void an_outage_lasts_until_every_endpoint_is_back(void **state)
{
    struct fixture *fixture = *state;
    add_invented(fixture->summary, invent_outage(&fixture->arena, 1, 0, false));
    add_invented(fixture->summary, invent_outage(&fixture->arena, 1, 63, false));
    add_invented(fixture->summary, invent_outage(&fixture->arena, 1, 0, true));
    add_invented(fixture->summary, invent_loss(&fixture->arena, 0));
    assert_line(fixture, -1, "starting, 1 agent lost, outage on 1 agent");
    add_invented(fixture->summary, invent_outage(&fixture->arena, 1, 63, true));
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
    assert_metrics_have(*state, "orderstorm_agent_busy_ratio{agent=\"a\\\"}\\\\??\"} 0");
}

#define SET_UP(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SET_UP(phases_follow_the_clock),
        SET_UP(the_warm_up_stays_out_of_the_measured_figures),
        SET_UP(a_standstill_shows_in_its_own_line),
        SET_UP(a_silent_agent_is_named_in_place_of_stale_figures),
        SET_UP(an_unpaced_run_has_no_efficiency),
        SET_UP(an_outage_lasts_until_every_endpoint_is_back),
        SET_UP(metrics_count_the_whole_run_in_cumulative_buckets),
        SET_UP(a_name_stays_one_label_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
