// A pool without waits whose server cannot reach the even warehouses for a while, in invented time.
#include "agent/engine/job_queue.h"
#include "agent/engine/outage_tracker.h"
#include "agent/workloads/tpcc/transactions/transaction.h"
#include "agent/workloads/tpcc/workload.h"
#include "common/base/message.h"
#include "controller/figures/outages.h"
#include "tests/unit/testing.h"

static struct play {
    struct outages outages;
    struct outage_tracker tracker;
    Pb__Outcomes outcomes;
    uint64_t begun;
    uint64_t served_while_down;
    uint64_t tried_again_while_down;
    int64_t longest_ns;
} seen;

static void take_report(void *context, const Pb__Outage *outage)
{
    outages_add_report(context, outage);
}

static void ignore_end(void *context, int64_t now_ns)
{
    (void)context;
    (void)now_ns;
}

static void add_second(void *context, const struct interval *interval, uint32_t second,
                       bool measured)
{
    (void)context;
    (void)measured;
    struct arena arena = {0};
    Pb__Interval *message = interval_to_message(interval, second, &arena);
    outage_tracker_add(&seen.tracker, message);
    outages_add_second(&seen.outages, message);
    for (size_t i = 0; i < message->n_tallies; i++)
        message_add_counters(&seen.outcomes, message->tallies[i]->outcomes);
    arena_clear(&arena);
}

static void serve(struct job_queue *queue, bool is_down, int64_t now_ns)
{
    struct job *job = job_queue_take(queue, 0, now_ns, now_ns);
    if (!job)
        return;
    seen.begun += job->retries == 0;
    seen.tried_again_while_down += is_down && job->retries > 0;
    if (is_down && ((struct transaction *)job->transaction)->w_id % 2 == 0) {
        job_queue_park(queue, job, now_ns);
        return;
    }
    assert_int_equal(job->parts_ns[PART_RETRIES], now_ns - job->due_ns);
    seen.served_while_down += is_down;
    seen.longest_ns = job->parts_ns[PART_RETRIES] > seen.longest_ns ? job->parts_ns[PART_RETRIES]
                                                                    : seen.longest_ns;
    transaction_simulate(job->transaction);
    job_queue_finish(queue, job, ATTEMPT_COMMITTED, now_ns);
}

// One attempt is made at each step. The load lasts 10 s, and the drain 2 s.
static void play(int64_t step_ms, int64_t down_from_ms, int64_t down_to_ms)
{
    outages_fini(&seen.outages);
    seen = (struct play){.tracker = {.report = take_report, .context = &seen.outages},
                         .outcomes = PB__OUTCOMES__INIT};
    Pb__Workload workload = PB__WORKLOAD__INIT;
    workload.catalog = tpcc_catalog();
    workload.units = 4;
    workload.duration_ns = 10 * NS_PER_S;
    workload.n_deck = TRANSACTION_TYPES;
    workload.deck = (uint32_t[]){1, 1, 0, 0, 0};
    struct agent_run run = {.workload = &tpcc_workload, .settings = &workload};
    struct recorder recorder;
    recorder_init(&recorder, &workload, 1,
                  (struct recorder_hooks){ignore_end, add_second, .context = NULL});
    struct job_queue *queue = job_queue_new(&run, &(struct pool_layout){0, 1, 4, 0, 60}, &recorder);

    for (int64_t ms = 0; ms <= 12000; ms++) {
        recorder_advance(&recorder, ms * NS_PER_MS);
        recorder_probe(&recorder, ms * NS_PER_MS);
        recorder.dialing_endpoints = 0;
        recorder.cut_off_endpoints = job_queue_cut_off_endpoints(queue);
        if (ms % step_ms == 0)
            serve(queue, ms >= down_from_ms && ms < down_to_ms, ms * NS_PER_MS);
    }
    job_queue_abandon(queue, 12 * NS_PER_S);
    recorder_end_second(&recorder, 12 * NS_PER_S);
    outage_tracker_finish(&seen.tracker);
    outages_merge(&seen.outages, 12 * NS_PER_S, workload.duration_ns);
    job_queue_free(queue);
    recorder_fini(&recorder);
    assert_int_equal(seen.outcomes.committed + seen.outcomes.unfinished, seen.begun);
    assert_int_equal(seen.outages.count, 1);
}

TEST(one_outage_lasts_while_the_other_warehouses_commit)
{
    play(5, 2000, 6000);
    assert_true(seen.outages.merged[0].over);
    assert_in_range(seen.outages.merged[0].start_ns / NS_PER_MS, 2000, 2020);
    assert_in_range(seen.outages.merged[0].end_ns / NS_PER_MS, 6000, 6200);
    assert_in_range(seen.served_while_down, 370, 400);
    assert_in_range(seen.tried_again_while_down, 20, 30);
    assert_true(seen.longest_ns >= 3900 * NS_PER_MS);
    assert_int_equal(seen.outcomes.unfinished, 0);
}

TEST(an_outage_that_does_not_end_holds_a_bounded_number_of_jobs)
{
    play(1, 2000, INT64_MAX);
    assert_false(seen.outages.merged[0].over);
    assert_int_equal(seen.outcomes.unfinished, 1024);
    assert_int_equal(seen.outages.explained.unfinished, 1024);
}

TEST(the_last_commit_of_a_run_can_end_an_outage)
{
    play(5, 9990, 11000);
    assert_true(seen.outages.merged[0].over);
    assert_in_range(seen.outages.merged[0].end_ns / NS_PER_MS, 11000, 11200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_outage_lasts_while_the_other_warehouses_commit),
        cmocka_unit_test(an_outage_that_does_not_end_holds_a_bounded_number_of_jobs),
        cmocka_unit_test(the_last_commit_of_a_run_can_end_an_outage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
