// A pool's terminals, played in invented time.
#include "agent/engine/job_queue.h"
#include "agent/workloads/tpcc/wake_period.h"
#include "agent/workloads/tpcc/workload.h"
#include "tests/unit/testing.h"

#include <math.h>

struct stage {
    Pb__Workload workload;
    uint32_t deck[TRANSACTION_TYPES];
    struct recorder recorder;
    struct job_queue *queue;
    struct interval *total;
    struct agent_run run;
};

static void count_open(void *context, int64_t now_ns)
{
    job_queue_count_open(((struct stage *)context)->queue, now_ns);
}

static void add_second(void *context, const struct interval *interval, uint32_t second,
                       bool measured)
{
    (void)measured;
    struct arena arena = {0};
    interval_add_message(((struct stage *)context)->total,
                         interval_to_message(interval, second, &arena));
    arena_clear(&arena);
}

static void set_stage(struct stage *stage, uint32_t warehouses, uint32_t connections,
                      double wait_scale, int64_t duration_s)
{
    *stage = (struct stage){
        PB__WORKLOAD__INIT, {10, 10, 1, 1, 1}, .total = interval_new(TRANSACTION_TYPES, 0)};
    stage->run = (struct agent_run){.workload = &tpcc_workload, .settings = &stage->workload};
    stage->workload.catalog = tpcc_catalog();
    stage->workload.units = warehouses;
    stage->workload.wait_scale = wait_scale;
    stage->workload.duration_ns = duration_s * NS_PER_S;
    stage->workload.n_deck = TRANSACTION_TYPES;
    stage->workload.deck = stage->deck;
    recorder_init(&stage->recorder, &stage->workload, 1,
                  (struct recorder_hooks){count_open, add_second, .context = stage});
    struct pool_layout pool = {0, 1, warehouses, 0, connections};
    stage->queue = job_queue_new(&stage->run, &pool, &stage->recorder);
}

static void strike(struct stage *stage)
{
    job_queue_free(stage->queue);
    recorder_fini(&stage->recorder);
    interval_free(stage->total);
}

static void move_to(struct stage *stage, int64_t now_ns)
{
    recorder_advance(&stage->recorder, now_ns);
    job_queue_collect(stage->queue, now_ns);
}

static void serve_at_once(struct stage *stage)
{
    for (int64_t now_ns; (now_ns = job_queue_next_ns(stage->queue)) != INT64_MAX;) {
        move_to(stage, now_ns);
        for (struct job *job; (job = job_queue_take(stage->queue, 0, 0, now_ns));) {
            job->parts_ns[PART_DATABASE] = 0;
            transaction_simulate(job->transaction);
            job_queue_finish(stage->queue, job, ATTEMPT_COMMITTED, now_ns);
        }
    }
    move_to(stage, stage->workload.duration_ns);
}

// A deck takes 216 s of keying, and 260 s of thinking to which 0.5% is added.
TEST(rate_and_mix_are_right_from_the_first_seconds)
{
    static const int64_t lengths_s[] = {2, 20, 60};
    for (size_t i = 0; i < ARRAY_LENGTH(lengths_s); i++) {
        struct stage stage;
        set_stage(&stage, 10000, 1, 1, lengths_s[i]);
        serve_at_once(&stage);
        for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
            double expected = 100000.0 * stage.deck[type] * (double)lengths_s[i] / 477.3;
            double done = (double)stage.total->measured[type].outcomes.committed;
            assert_true(fabs(done - expected) < 4 * sqrt(expected));
        }
        strike(&stage);
    }
}

TEST(keying_is_constant_and_thinking_exponential)
{
    struct stage stage;
    set_stage(&stage, 200, 1, 1, 2000);
    serve_at_once(&stage);
    const struct tally *orders = &stage.total->measured[TRANSACTION_NEW_ORDER];
    assert_in_range(orders->keying_us.min, 18000000, orders->keying_us.max);
    assert_in_range(orders->keying_us.max, 18000000, 18001000);
    assert_true(fabs(spread_mean(&orders->think_us) / 12.06e6 - 1) < 0.015);
    uint64_t below_mean = 0;
    for (size_t bin = 0; bin < THINK_BINS_PER_MEAN; bin++)
        below_mean += orders->think_bins[bin];
    assert_true(fabs((double)below_mean / (double)orders->think_us.count - (1 - exp(-1))) < 0.01);
    strike(&stage);
}

TEST(each_deck_holds_its_23_cards)
{
    struct stage stage;
    set_stage(&stage, 1, 1, 1, 1);
    struct pacing pacing = pacing_of(&stage.workload);
    struct terminal terminal;
    terminal_init(&terminal, &pacing, 1, 1);
    uint32_t dealt[TRANSACTION_TYPES] = {0};
    for (int card = 0; card < 23 * 1000; card++) {
        dealt[terminal_card(&terminal)]++;
        terminal_move_on(&terminal, &pacing, 0);
    }
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        assert_in_range(dealt[type], 999 * stage.deck[type], 1001 * stage.deck[type]);
    strike(&stage);
}

TEST(a_stalled_database_holds_every_terminal_once_and_bounds_the_deliveries)
{
    struct stage stage;
    set_stage(&stage, 100, 1, 1, 1000);
    for (int64_t second = 0; second <= 1000; second++)
        move_to(&stage, second * NS_PER_S);
    job_queue_abandon(stage.queue, 1000 * NS_PER_S);
    recorder_end_second(&stage.recorder, 1000 * NS_PER_S);

    uint64_t unfinished = 0, open = 0;
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        unfinished += stage.total->unmeasured[type].outcomes.unfinished;
        open += stage.total->measured[type].open_at_end_us.spread.count;
    }
    uint64_t queued = stage.total->measured[TRANSACTION_DELIVERY].queued_us.spread.count;
    assert_in_range(queued, 1, 200);
    assert_int_equal(unfinished, 1000 + queued);
    assert_int_equal(open, unfinished);
    strike(&stage);
}

TEST(latency_runs_from_the_due_time_and_names_the_wait)
{
    struct stage stage;
    set_stage(&stage, 1, 1, 1, 100);
    int64_t due_ns;
    do
        move_to(&stage, due_ns = job_queue_next_ns(stage.queue));
    while (job_queue_waiting(stage.queue) == 0);
    struct job *job =
        job_queue_take(stage.queue, 0, due_ns + 7 * NS_PER_US, due_ns + 9 * NS_PER_US);
    enum transaction_type type = job->type;
    job->parts_ns[PART_DATABASE] = 30 * NS_PER_US;
    transaction_simulate(job->transaction);
    job_queue_finish(stage.queue, job, ATTEMPT_COMMITTED, due_ns + 39 * NS_PER_US);

    const struct tally *tally = &stage.recorder.interval->measured[type];
    assert_int_equal(tally->latency_us.spread.sum, 39);
    assert_int_equal(tally->time.connection_wait_us, 7);
    assert_int_equal(tally->time.loop_lag_us, 2);
    strike(&stage);
}

TEST(the_wake_period_never_outlasts_the_fastest_transaction)
{
    static const struct {
        int64_t fastest_us, period_us;
    } cases[] = {{300, 1000}, {2900, 2000}, {900000, 5000}};
    struct stage stage;
    set_stage(&stage, 1, 1, 1, 1);
    struct pacing pacing = pacing_of(&stage.workload);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct wake_period wake = wake_period_of(&pacing, 0.5);
        for (int sample = 0; sample < 100; sample++)
            wake_period_sample(&wake, sample == 40 ? cases[i].fastest_us * NS_PER_US : NS_PER_S);
        wake_period_adapt(&wake);
        int64_t first_ns = wake_after(&wake, 0), period_ns = cases[i].period_us * NS_PER_US;
        assert_in_range(first_ns, 0, period_ns / 2);
        assert_int_equal(wake_after(&wake, first_ns + 1), first_ns + period_ns);
        assert_int_equal(wake_before(&wake, first_ns + period_ns - 1), first_ns);
    }
    strike(&stage);
}

TEST(without_waits_neighbours_belong_to_different_warehouses)
{
    struct stage stage;
    set_stage(&stage, 4, 2, 0, 10);
    struct job *earlier = job_queue_take(stage.queue, 0, 0, 0);
    for (int64_t now_ns = 1; now_ns < 1000; now_ns++) {
        struct job *job = job_queue_take(stage.queue, 0, now_ns, now_ns);
        assert_int_equal(job->due_ns, now_ns);
        assert_int_not_equal(((struct transaction *)job->transaction)->w_id,
                             ((struct transaction *)earlier->transaction)->w_id);
        job_queue_finish(stage.queue, earlier, ATTEMPT_FAILED, now_ns);
        earlier = job;
    }
    strike(&stage);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rate_and_mix_are_right_from_the_first_seconds),
        cmocka_unit_test(keying_is_constant_and_thinking_exponential),
        cmocka_unit_test(each_deck_holds_its_23_cards),
        cmocka_unit_test(a_stalled_database_holds_every_terminal_once_and_bounds_the_deliveries),
        cmocka_unit_test(latency_runs_from_the_due_time_and_names_the_wait),
        cmocka_unit_test(the_wake_period_never_outlasts_the_fastest_transaction),
        cmocka_unit_test(without_waits_neighbours_belong_to_different_warehouses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
