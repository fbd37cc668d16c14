// Whom the verdict names for lateness, and what it advises. The figures are set directly.
#include "controller/search/by_warehouses.h"
#include "controller/search/criteria.h"
#include "controller/workloads/workloads.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <string.h>

static struct arena arena;
static struct summary *summary;

// One agent in a run of 10 s. Its loop's longest lateness is `max_ms`.
static Pb__AgentStatus *invent_load(double busy_share, double cpu_s, uint64_t p99_ms,
                                    uint64_t max_ms)
{
    summary = invent_summary(invent_header(&arena, 1, 0, 10 * NS_PER_S));
    Pb__LoopLoad loop = PB__LOOP_LOAD__INIT;
    loop.busy_share = busy_share;
    Pb__AgentStatus status = PB__AGENT_STATUS__INIT;
    status.cpu_s = cpu_s;
    status.lag_p99_us = 1000 * p99_ms;
    status.lag_max_us = 1000 * max_ms;
    status.n_loops = 1;
    status.loops = (Pb__LoopLoad *[]){&loop};
    add_invented(summary, invent_finish(&arena, 0, &status, NULL));
    summary->measured_s = 10;
    return summary->agents[0].status;
}

static void forget_load(void)
{
    summary_free(summary);
    arena_clear(&arena);
}

static void assert_says(const char *rule, const char *status, const char *detail,
                        const char *remedy)
{
    struct verdict verdict = workload_verdict(summary);
    const struct finding *finding = verdict_finding(&verdict, rule);
    assert_non_null(finding);
    assert_string_equal(finding_status_name(finding->status), status);
    if (!strstr(finding->detail, detail) || !strstr(finding->remedy, remedy))
        fail_msg("%s. %s", finding->detail, finding->remedy);
}

TEST(the_words_follow_what_was_seen)
{
    static const struct {
        double busy_share, cpu_s;
        uint64_t p99_ms, max_ms;
        const char *status, *detail, *remedy;
    } cases[] = {
        {0.03, 0.3, 1, 249, "pass", "3% busy", ""},
        {0.03, 0.3, 1, 1200, "warn", "paused for 1.2 s", "what stopped"},
        {0.03, 0.3, 1100, 1200, "fail", "paused for 1.2 s", "what stopped"},
        {0.03, 0.3, 60, 90, "warn", "was kept from running", "CPU quota"},
        {0.80, 8.0, 1, 5, "warn", "was short of CPU", "Add agents"},
        {0.95, 9.5, 300, 400, "fail", "was the bottleneck", "Add agents"},
        // Held up in the middle of its work.
        {0.80, 0.3, 1, 8000, "warn", "paused for 8.0 s", "what stopped"},
        {0.95, 2.0, 20, 90, "fail", "was kept from running", "CPU quota"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        invent_load(cases[i].busy_share, cases[i].cpu_s, cases[i].p99_ms, cases[i].max_ms);
        assert_says("client_load", cases[i].status, cases[i].detail, cases[i].remedy);
        forget_load();
    }
}

static enum step_outcome step_with_load(double busy_share, double cpu_s, uint64_t p99_ms,
                                        uint64_t max_ms)
{
    invent_load(busy_share, cpu_s, p99_ms, max_ms);
    struct search_step step = {.purpose = STEP_GROW};
    criteria_judge(&(struct criteria){.pace = &unpaced_terminal_criteria}, summary, &step, &arena);
    forget_load();
    return step.outcome;
}

TEST(a_search_does_not_take_a_pause_for_the_limit_of_the_clients)
{
    assert_int_equal(step_with_load(0.03, 0.3, 1100, 1200), STEP_DISTURBED);
    assert_int_equal(step_with_load(0.95, 3.0, 800, 900), STEP_FAILED_CLIENTS);
    assert_int_equal(step_with_load(0.95, 9.5, 300, 400), STEP_FAILED_CLIENTS);
    assert_int_equal(step_with_load(0.95, 2.0, 20, 90), STEP_FAILED_CLIENTS);
}

TEST(a_late_start_is_put_down_to_the_link_or_to_the_controller)
{
    invent_load(0.02, 0.2, 3400, 3500)->start_lag_ns = 3500 * NS_PER_MS;
    assert_says("client_load", "fail", "started 3.5 s late", "network path");

    Pb__End end = PB__END__INIT;
    end.controller_pause_ns = 4 * NS_PER_S;
    end.controller_pause_at_ns = -500 * NS_PER_MS;
    Pb__Record record = PB__RECORD__INIT;
    record.kind_case = PB__RECORD__KIND_END;
    record.end = &end;
    add_invented(summary, &record);
    summary->measured_s = 10;
    assert_says("client_load", "fail", "because the controller paused", "controller's process");
    assert_says("timeline", "warn", "the controller paused", "controller's process");
    assert_says("controller", "warn", "paused for 4.0 s at 0.0 s; the agents carried on", "");
    forget_load();
}

TEST(the_timeline_gives_the_worst_error_of_the_run)
{
    Pb__AgentStatus *status = invent_load(0.02, 0.2, 1, 1);
    status->clock_error_ns = 250 * NS_PER_MS;
    assert_says("timeline", "pass", "stayed within 250 ms", "");
    status->clock_error_ns = 400 * NS_PER_MS;
    assert_says("timeline", "warn", "400 ms off the controller's", "time service");
    forget_load();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_words_follow_what_was_seen),
        cmocka_unit_test(a_search_does_not_take_a_pause_for_the_limit_of_the_clients),
        cmocka_unit_test(a_late_start_is_put_down_to_the_link_or_to_the_controller),
        cmocka_unit_test(the_timeline_gives_the_worst_error_of_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
