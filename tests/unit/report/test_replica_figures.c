// Replicas' lag from invented seconds. The expected figures were worked out by hand.
#include "controller/figures/replicas.h"
#include "controller/verdict/require.h"
#include "controller/workloads/workloads.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <math.h>

static struct arena arena;
static struct interval *next_second;
static struct summary *summary;

// Two replicas, 2 s of warm-up and 8 s measured.
static void begin(Pb__Window *window)
{
    Pb__Header *header = invent_header(&arena, 1, 2 * NS_PER_S, 8 * NS_PER_S);
    Pb__ServerInfo *replica = message_new(&arena, &pb__server_info__descriptor);
    header->n_servers = 1;
    header->servers = &replica;
    header->n_replicas = 2;
    header->replicas = (Pb__ServerInfo *[]){replica, replica};
    header->window = window;
    summary = invent_summary(header);
    next_second = interval_new(TRANSACTION_TYPES, 0);
}

static int end(void **state)
{
    (void)state;
    interval_free(next_second);
    summary_free(summary);
    arena_clear(&arena);
    return 0;
}

static void sample(uint32_t replica, uint64_t at_s, uint64_t lag_ms, uint64_t commits, bool unseen)
{
    Pb__ReplicaLag lag = PB__REPLICA_LAG__INIT;
    lag.replica = replica;
    lag.committed_at_us = at_s * 1000000;
    lag.lag_us = lag_ms * 1000;
    lag.commits = commits;
    lag.unseen = unseen;
    replica_lags_add(&next_second->replica_lags, &lag);
}

// The samples all arrive in the drain, which is returned.
static const Pb__Interval *play(void)
{
    Pb__Record *drain = invent_second(&arena, next_second, 12);
    for (uint32_t second = 0; second < 12; second++)
        add_invented(summary, invent_second(&arena, next_second, second));
    add_invented(summary, drain);
    return drain->interval;
}

static void finish(void)
{
    add_invented(summary, invent_finish(&arena, 0, NULL, NULL));
}

static void assert_rule(const char *rule, bool met, const char *observed)
{
    struct verdict verdict = workload_verdict(summary);
    struct requirement requirement = require_evaluate(rule, &verdict);
    assert_string_equal(requirement.observed.text, observed);
    assert_int_equal(requirement.met, met);
}

TEST(commits_count_by_their_weight_and_moment_and_the_worst_replica_is_judged)
{
    begin(NULL);
    sample(0, 1, 9000, 1000, false);
    sample(0, 2, 1, 95, false);
    sample(0, 2, 401, 5, false);
    sample(0, 10, 2000, 1000, false);
    sample(1, 9, 2, 100, false);
    const Pb__Interval *drain = play();
    finish();
    assert_rule("replica_lag.p95<=2ms", true, "2 ms");
    assert_rule("replica_lag.p96<400ms", false, "401 ms");
    assert_rule("replica_lag.max<1s", true, "401 ms");

    struct lag_series *series = lag_series_new(summary, &arena);
    lag_series_add(series, summary, drain);
    assert_int_equal(llround(series[0].mean_us[2]), 21000);
    assert_int_equal(llround(series[0].max_us[2]), 401000);
    assert_true(isnan(series[0].max_us[12]) && isnan(series[1].max_us[2]));
}

TEST(a_window_takes_the_commits_made_in_it)
{
    Pb__Window window = PB__WINDOW__INIT;
    window.from_s = 1;
    window.to_s = 2;
    begin(&window);
    for (uint32_t replica = 0; replica < 2; replica++) {
        sample(replica, 1, 7000, 1, false);
        sample(replica, 2, 9000, 1, false);
    }
    play();
    finish();
    assert_rule("replica_lag.max<8s", true, "7000 ms");
}

TEST(unseen_commits_meet_an_upper_limit_only_if_they_could_never_break_it)
{
    begin(NULL);
    sample(0, 3, 1, 100, false);
    sample(1, 3, 2, 90, false);
    sample(1, 4, 5000, 5, false);
    sample(1, 9, 3000, 5, true);
    play();
    finish();
    assert_rule("replica_lag.p80<1s", true, "2 ms");
    assert_rule("replica_lag.p93<4s", false, "at least 3000.319 ms");
    assert_rule("replica_lag.p93<6s", true, "at least 3000.319 ms");
    assert_rule("replica_lag.p99<1h", false, "at least 5000 ms");
    assert_rule("replica_lag.p99>4s", true, "at least 5000 ms");
    assert_rule("replica_lag.p99>6s", false, "at least 5000 ms");
}

TEST(a_lost_agent_leaves_only_lower_bounds)
{
    begin(NULL);
    sample(0, 3, 1, 100, false);
    sample(1, 3, 1, 100, false);
    play();
    add_invented(summary, invent_loss(&arena, 0));
    summary_conclude(summary);
    assert_rule("replica_lag.p50<1h", false, "at least 1 ms");
}

TEST(a_replica_without_samples_meets_nothing)
{
    begin(NULL);
    sample(0, 3, 1, 100, false);
    play();
    finish();
    assert_rule("replica_lag.p50<1h", false, "a replica without a figure");
}

TEST(a_sample_from_the_future_is_refused)
{
    begin(NULL);
    sample(0, 1, 0, 1, false);
    assert_false(summary_add(summary, invent_second(&arena, next_second, 0), &(struct error){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(
            commits_count_by_their_weight_and_moment_and_the_worst_replica_is_judged, end),
        cmocka_unit_test_teardown(a_window_takes_the_commits_made_in_it, end),
        cmocka_unit_test_teardown(
            unseen_commits_meet_an_upper_limit_only_if_they_could_never_break_it, end),
        cmocka_unit_test_teardown(a_lost_agent_leaves_only_lower_bounds, end),
        cmocka_unit_test_teardown(a_replica_without_samples_meets_nothing, end),
        cmocka_unit_test_teardown(a_sample_from_the_future_is_refused, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
