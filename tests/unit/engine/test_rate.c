// A rate's schedule and its queue, played in invented time against queueing theory.
#include "agent/engine/job_queue.h"
#include "agent/engine/schedule.h"
#include "agent/workloads/tpcc/transactions/transaction.h"
#include "agent/workloads/tpcc/workload.h"
#include "tests/unit/testing.h"

#include <math.h>
#include <sys/param.h>

#define DAY_S INT64_C(86400)
#define assert_near(value, expected, tolerance) \
    check_near((double)(value), expected, tolerance, __LINE__)

enum {
    MOST_ARRIVALS = 250000,
    MOST_SECONDS = 400,
    MOST_CONNECTIONS = 8,
    UNITS = 1000,
};

static const struct pool_layout unequal_pools[] = {
    {.first_unit = 1, .units = 334},
    {.first_unit = 335, .units = 333},
    {.first_unit = 668, .units = 332},
    {.first_unit = 1000, .units = 1},
};

static uint32_t deck[TRANSACTION_TYPES] = {10, 10, 1, 1, 1};
static Pb__RateStage stages[8], *stage_list[8];
static Pb__Rate rate;
static Pb__Workload workload;
static int64_t times_ns[MOST_ARRIVALS];

static void check_near(double value, double expected, double tolerance, int line)
{
    if (!(fabs(value - expected) <= tolerance))
        fail_msg("line %d: %.9g is not within %g of %.9g", line, value, tolerance, expected);
}

static void add_stage(double from_tps, double to_tps, int64_t length_s)
{
    size_t index = rate.n_stages++;
    stages[index] =
        (Pb__RateStage){.from_tps = from_tps, .to_tps = to_tps, .length_ns = length_s * NS_PER_S};
    stage_list[index] = &stages[index];
    workload.duration_ns += length_s * NS_PER_S;
}

static void plan_rate(bool is_even, double tps, int64_t length_s)
{
    rate = (Pb__Rate){.stages = stage_list, .is_even = is_even};
    workload = (Pb__Workload){.catalog = tpcc_catalog(),
                              .units = UNITS,
                              .seed = 1,
                              .rate = &rate,
                              .n_deck = TRANSACTION_TYPES,
                              .deck = deck};
    add_stage(tps, tps, length_s);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

// Fills times_ns with the arrivals of all the pools, in order.
static size_t list_arrivals(const struct pool_layout *pools, size_t pool_count)
{
    size_t count = 0;
    for (size_t i = 0; i < pool_count; i++) {
        struct schedule_cursor cursor;
        for (schedule_begin(&cursor, &workload, &pools[i]); cursor.due_ns != INT64_MAX;
             schedule_step(&cursor)) {
            assert_true(count < MOST_ARRIVALS);
            times_ns[count++] = cursor.due_ns;
        }
    }
    qsort(times_ns, count, sizeof *times_ns, compare_times);
    return count;
}

TEST(the_gaps_of_a_fleet_are_exponential_and_independent)
{
    plan_rate(false, 1000, 200);
    size_t count = list_arrivals(unequal_pools, ARRAY_LENGTH(unequal_pools)) - 1;
    assert_near(count, 200000, 4 * sqrt(200000));
    double products = 0;
    for (size_t i = 0; i < count; i++) {
        times_ns[i] = times_ns[i + 1] - times_ns[i];
        if (i > 0)
            products += ((double)times_ns[i] / 1e6 - 1) * ((double)times_ns[i - 1] / 1e6 - 1);
    }
    assert_near(products / (double)count, 0, 4 / sqrt((double)count));

    // Kolmogorov and Smirnov's test, at one in a thousand.
    qsort(times_ns, count, sizeof *times_ns, compare_times);
    for (size_t i = 0; i < count; i++)
        assert_near((double)i / (double)count, 1 - exp(-(double)times_ns[i] / 1e6),
                    1.95 / sqrt((double)count));
}

TEST(poisson_counts_vary_as_much_as_their_mean_at_every_scale)
{
    plan_rate(false, 1e7, 30 * DAY_S);
    for (int64_t window_ns = NS_PER_US; window_ns <= 1000 * NS_PER_S; window_ns *= 100) {
        struct schedule_cursor cursor;
        schedule_begin(&cursor, &workload, &unequal_pools[0]);
        double mean = 0.334 * 1e7 * clock_seconds(window_ns), squares = 0;
        for (int64_t window = 1; window <= 2000; window++)
            squares += pow((double)schedule_pass(&cursor, window * window_ns) - mean, 2);
        assert_near(squares / 2000 / mean, 1, 0.14);
    }
}

TEST(even_arrivals_are_even_over_the_fleet_whatever_the_shares)
{
    plan_rate(true, 1000, 100);
    assert_int_equal(list_arrivals(unequal_pools, ARRAY_LENGTH(unequal_pools)), 100000);
    for (size_t i = 0; i < 100000; i++)
        assert_near(times_ns[i], ((double)i + 0.5) * 1e6, 1);

    for (size_t pool = 0; pool < ARRAY_LENGTH(unequal_pools); pool++) {
        size_t count = list_arrivals(&unequal_pools[pool], 1);
        double mean_gap_ns = 1e6 * UNITS / unequal_pools[pool].units;
        assert_near(count, 100.0 * unequal_pools[pool].units, 4);
        for (size_t i = 1; i < count; i++)
            assert_in_range(times_ns[i] - times_ns[i - 1], mean_gap_ns / 3, 2 * mean_gap_ns);
    }
}

TEST(arrivals_follow_the_warm_up_stages_and_ramps)
{
    static const double first_and_second_halves[] = {500,  500,  500,  500,  0, 0, 2500, 7500,
                                                     8750, 6250, 3750, 1250, 0, 0, 1,    1};
    for (int is_even = 0; is_even <= 1; is_even++) {
        plan_rate(is_even, 100, 10);
        workload.warmup_ns = 10 * NS_PER_S;
        add_stage(0, 0, 10);
        add_stage(0, 2000, 10);
        add_stage(2000, 1000, 10);
        add_stage(1000, 0, 10);
        add_stage(0, 0, 10);
        add_stage(0.2, 0.2, 10);
        size_t count = list_arrivals(unequal_pools, ARRAY_LENGTH(unequal_pools));
        double counts[ARRAY_LENGTH(first_and_second_halves)] = {0};
        for (size_t i = 0; i < count; i++)
            counts[times_ns[i] / (5 * NS_PER_S)]++;
        for (size_t i = 0; i < ARRAY_LENGTH(counts); i++)
            assert_near(counts[i], first_and_second_halves[i],
                        is_even ? 0 : 4 * sqrt(first_and_second_halves[i]));
        // From rest at 200 a second each second, n have come after sqrt(n / 100) seconds.
        for (size_t n = 0; is_even && n < 10000; n++)
            assert_near(times_ns[2000 + n], 30e9 + 1e9 * sqrt(((double)n + 0.5) / 100), 2);
    }
}

TEST(a_jump_lands_where_steps_do_and_the_seed_decides_where)
{
    for (int is_even = 0; is_even <= 1; is_even++) {
        plan_rate(is_even, 0, 1);
        add_stage(0, 50000, 10);
        add_stage(0, 0, 1);
        add_stage(30000, 30000, 10);
        size_t count = list_arrivals(&unequal_pools[1], 1), passed = 0;
        struct schedule_cursor cursor;
        schedule_begin(&cursor, &workload, &unequal_pools[1]);
        struct random random = {7};
        for (size_t next = 0; next < count; next += 1 + random_next(&random) % (1U << next % 13)) {
            passed += schedule_pass(&cursor, times_ns[next]);
            assert_int_equal(cursor.due_ns, times_ns[next]);
            assert_int_equal(times_ns[passed], times_ns[next]);
        }
        assert_int_equal(passed + schedule_pass(&cursor, workload.duration_ns), count);

        int64_t sum_ns = times_ns[0] + times_ns[1] + times_ns[2];
        workload.seed++;
        list_arrivals(&unequal_pools[1], 1);
        assert_int_not_equal(times_ns[0] + times_ns[1] + times_ns[2], sum_ns);
    }
}

TEST(thirty_days_do_not_drift_at_the_lowest_rate_or_the_highest)
{
    plan_rate(true, 0.001, 30 * DAY_S);
    assert_int_equal(list_arrivals(unequal_pools, ARRAY_LENGTH(unequal_pools)), 2592);
    assert_near(times_ns[2591], 2591500e9, 2);

    for (int is_even = 0; is_even <= 1; is_even++) {
        plan_rate(is_even, 1e7, 30 * DAY_S);
        workload.warmup_ns = workload.duration_ns;
        uint64_t count = 0;
        for (size_t pool = 0; pool < ARRAY_LENGTH(unequal_pools); pool++) {
            struct schedule_cursor cursor;
            schedule_begin(&cursor, &workload, &unequal_pools[pool]);
            count += schedule_pass(&cursor, 2 * workload.duration_ns);
        }
        assert_near(count, 5.184e13, is_even ? 0 : 4 * sqrt(5.184e13));
    }
}

// One pool on a database that takes a fixed time.
struct queue_model {
    uint32_t connections;
    int64_t service_ns;
    int64_t stall_ns[2]; // from and until: what would end in between ends afterwards
    int64_t pause_ns[2]; // the loop does not run
    int64_t stop_ns;     // 0 for none
};

static struct {
    struct recorder recorder;
    struct job_queue *queue;
    struct interval *total;
    struct tally *measured, *whole_run; // all types together
    uint64_t due[MOST_SECONDS];
    uint32_t visits[UNITS + 1];
    uint32_t wake_ups;
} played;

static void end_load(void *context, int64_t now_ns)
{
    (void)context;
    job_queue_count_open(played.queue, now_ns);
}

static void add_second(void *context, const struct interval *interval, uint32_t second,
                       bool measured)
{
    (void)context;
    (void)measured;
    job_queue_end_second(played.queue);
    struct arena arena = {0};
    Pb__Interval *message = interval_to_message(interval, second, &arena);
    assert_true(interval_message_is_valid(message, TRANSACTION_TYPES));
    interval_add_message(played.total, message);
    for (size_t i = 0; i < message->n_tallies; i++) {
        tally_add_message(played.whole_run, message->tallies[i]);
        if (message->tallies[i]->measured)
            tally_add_message(played.measured, message->tallies[i]);
    }
    assert_true(second < MOST_SECONDS);
    played.due[second] = interval->rate.due;
    arena_clear(&arena);
}

static int64_t put_off(int64_t at_ns, const int64_t span_ns[2])
{
    return at_ns >= span_ns[0] && at_ns < span_ns[1] ? span_ns[1] : at_ns;
}

struct model_connection {
    struct job *job;
    int64_t answer_ns, free_since_ns;
};

// Returns when it next needs the loop.
static int64_t serve(const struct queue_model *model, struct model_connection *connection,
                     int64_t now_ns)
{
    if (connection->job && connection->answer_ns > now_ns)
        return connection->answer_ns;
    if (connection->job) {
        job_queue_finish(played.queue, connection->job, ATTEMPT_COMMITTED, now_ns);
        connection->free_since_ns = now_ns;
    }
    connection->job = job_queue_take(played.queue, 0, connection->free_since_ns, now_ns);
    if (!connection->job)
        return INT64_MAX;
    struct transaction *transaction = connection->job->transaction;
    transaction_simulate(transaction);
    played.visits[transaction->w_id]++;
    connection->answer_ns = put_off(now_ns + model->service_ns, model->stall_ns);
    connection->job->parts_ns[PART_DATABASE] = connection->answer_ns - now_ns;
    return connection->answer_ns;
}

static int forget_play(void **state)
{
    (void)state;
    if (played.total) {
        interval_free(played.total);
        free(played.measured);
    }
    memset(&played, 0, sizeof played);
    return 0;
}

// Plays the run and a drain of a second, and checks that the accounts close.
static void play(struct queue_model model)
{
    forget_play(NULL);
    played.total = interval_new(TRANSACTION_TYPES, 0);
    played.measured = memory_new(2, sizeof(struct tally));
    played.whole_run = played.measured + 1;
    for (struct tally *tally = played.measured; tally <= played.whole_run; tally++) {
        pb__outcomes__init(&tally->outcomes);
        pb__time_split__init(&tally->time);
    }
    struct agent_run run = {.workload = &tpcc_workload, .settings = &workload};
    struct pool_layout pool = {0, 1, UNITS, 0, model.connections};
    recorder_init(&played.recorder, &workload, 1,
                  (struct recorder_hooks){end_load, add_second, .context = NULL});
    played.queue = job_queue_new(&run, &pool, &played.recorder);
    if (model.stop_ns)
        recorder_stop(&played.recorder, model.stop_ns, 0);

    struct model_connection connections[MOST_CONNECTIONS] = {0};
    int64_t now_ns = 0;
    for (int64_t next_ns = 0; next_ns < played.recorder.end_ns + NS_PER_S; played.wake_ups++) {
        now_ns = put_off(next_ns, model.pause_ns);
        recorder_advance(&played.recorder, now_ns);
        recorder_probe(&played.recorder, now_ns);
        if (job_queue_next_ns(played.queue) <= now_ns)
            job_queue_collect(played.queue, now_ns);
        next_ns = played.recorder.next_probe_ns;
        for (uint32_t i = 0; i < model.connections; i++) {
            int64_t answer_ns = serve(&model, &connections[i], now_ns);
            next_ns = MIN(next_ns, answer_ns);
        }
        next_ns = MIN(next_ns, job_queue_next_ns(played.queue));
    }
    job_queue_abandon(played.queue, now_ns);
    recorder_end_second(&played.recorder, now_ns);
    job_queue_free(played.queue);
    recorder_fini(&played.recorder);
    assert_int_equal(outcomes_ended(&played.whole_run->outcomes), played.total->rate.due);
}

static double mean_wait_us(void)
{
    return (double)played.measured->time.connection_wait_us /
           (double)played.measured->outcomes.committed;
}

// Pollaczek and Khinchine: at utilisation u the mean wait is u / (2 (1 - u)) service times, and
// 1 - u of the arrivals do not wait.
TEST(waits_are_those_of_the_m_d_1_queue)
{
    for (int tenths = 3; tenths <= 7; tenths += 2) {
        double use = tenths / 10.0, expected_us = 1000 * use / (2 * (1 - use));
        plan_rate(false, 1000 * use, 300);
        play((struct queue_model){1, .service_ns = NS_PER_MS});
        assert_near(mean_wait_us(), expected_us, 0.04 * expected_us);
        assert_near(spread_mean(&played.measured->latency_us.spread), 1000 + mean_wait_us(), 1);
        assert_int_equal(played.measured->time.loop_lag_us, 0);
        assert_int_equal(histogram_percentile(&played.measured->latency_us, 99 - 100 * use), 1000);
        assert_true(histogram_percentile(&played.measured->latency_us, 101 - 100 * use) > 1000);
    }
    plan_rate(true, 999, 10);
    play((struct queue_model){1, .service_ns = NS_PER_MS});
    assert_int_equal(played.measured->latency_us.spread.max, 1000);
}

// Crommelin: with c connections and a arrivals in a service time, the mean wait in service times is
// the sum over i of E[max(N - ic, 0)] / ia, where N is Poisson with mean ia.
TEST(waits_are_those_of_the_m_d_c_queue)
{
    const int c = 4;
    const double a = 3;
    double expected = 0;
    for (int i = 1; i < 200; i++) {
        for (int n = i * c + 1; n < i * c + 300; n++)
            expected += (n - i * c) * exp(n * log(i * a) - i * a - lgamma(n + 1)) / (i * a);
    }
    plan_rate(false, 1000 * a, 100);
    play((struct queue_model){c, .service_ns = NS_PER_MS});
    assert_near(mean_wait_us(), 1000 * expected, 40 * expected);
}

// The queue of a 2 s stall drains at 80,000 a second while 1,000 come. So the nth slowest of the
// 20,000 arrived n ms into the stall, and took 2 s less n x (1 - 1/80) ms.
TEST(a_stall_gives_the_percentiles_that_its_length_implies)
{
    plan_rate(true, 1000, 20);
    play((struct queue_model){8, 100 * NS_PER_US, .stall_ns = {5 * NS_PER_S, 7 * NS_PER_S}});
    const struct histogram *latency_us = &played.measured->latency_us;
    assert_near(histogram_percentile(latency_us, 99), 2e6 - 200 * 987.5, 3000);
    assert_near(histogram_percentile(latency_us, 95), 2e6 - 1000 * 987.5, 3000);
    assert_int_equal(histogram_percentile(latency_us, 89), 100);
    assert_int_equal(played.total->loop_lag_us.spread.max, 0);
}

TEST(a_pause_of_the_loop_is_lateness_and_moves_no_arrival_to_another_second)
{
    plan_rate(true, 1000, 10);
    play(
        (struct queue_model){8, 100 * NS_PER_US, .pause_ns = {2500 * NS_PER_MS, 5500 * NS_PER_MS}});
    for (size_t second = 0; second < 10; second++)
        assert_int_equal(played.due[second], 1000);
    assert_near(played.measured->time.loop_lag_us, 3000 * 1.5e6, 3000);
    assert_near(played.measured->time.connection_wait_us, 3000 * 19e3, 3000 * 1e3);
}

TEST(an_overload_leaves_a_backlog_whose_ages_and_mix_are_known)
{
    for (int is_even = 0; is_even <= 1; is_even++) {
        plan_rate(is_even, 1e7, 300);
        workload.warmup_ns = 10 * NS_PER_S;
        play((struct queue_model){2, 10 * NS_PER_MS, .stop_ns = 100 * NS_PER_S});
        uint64_t backlog = played.whole_run->outcomes.backlog;
        assert_near(backlog, 1e9 - 20000, is_even ? 2 : 4 * sqrt(1e9));
        assert_near(played.total->rate.measured_due, 9e8, is_even ? 0 : 4 * sqrt(9e8));
        assert_near(played.measured->outcomes.committed, 18000, 2); // all were due in the warm-up
        assert_int_equal(played.measured->outcomes.backlog, 0);
        assert_int_equal(played.total->backlog_us.spread.count, backlog);
        assert_int_equal(played.measured->open_at_end_us.spread.count, backlog + 2);
        for (int percent = 10; percent <= 100; percent += 30)
            assert_near(histogram_percentile(&played.total->backlog_us, percent), 1e6 * percent,
                        2e3 * percent);
        for (size_t type = 0; type < TRANSACTION_TYPES; type++)
            assert_near(played.total->unmeasured[type].outcomes.backlog,
                        (double)backlog * deck[type] / 23, 3);
        assert_int_equal(played.total->loop_lag_us.spread.max, 0);
        assert_in_range(played.wake_ups, 10000, 30000);
    }
}

TEST(a_limit_skips_the_stale_and_counts_the_slow_as_late)
{
    plan_rate(true, 1000, 20);
    workload.latency_limit_ns = 500 * NS_PER_MS;
    play((struct queue_model){8, 100 * NS_PER_US, .stall_ns = {5 * NS_PER_S, 7 * NS_PER_S}});
    const struct tally *all = played.measured;
    assert_int_equal(all->outcomes.skipped, 1500 - 8);
    assert_int_equal(all->outcomes.late, 8);
    assert_int_equal(all->skipped_us.spread.count, all->outcomes.skipped);
    assert_near(all->skipped_us.spread.min, 500500, 1);
    assert_near(all->skipped_us.spread.max, 1991500, 1);

    plan_rate(false, 1e6, 5);
    workload.latency_limit_ns = 100 * NS_PER_MS;
    play((struct queue_model){1, .service_ns = 10 * NS_PER_MS});
    assert_in_range(played.measured->latency_us.spread.max, 109000, 110000);
    assert_in_range(played.measured->skipped_us.spread.min, 100000, 100100);
    assert_near(played.measured->outcomes.late, 490, 1);
    assert_near(played.whole_run->outcomes.backlog, 110000, 4 * sqrt(110000));
}

TEST(what_a_hung_database_holds_is_unfinished_and_the_rest_is_backlog)
{
    plan_rate(true, 100, 3);
    play((struct queue_model){8, .service_ns = 3600 * NS_PER_S});
    assert_int_equal(played.whole_run->outcomes.unfinished, 8);
    assert_int_equal(played.whole_run->outcomes.backlog, 292);
}

TEST(a_few_transactions_keep_the_mix_and_spread_over_the_warehouses)
{
    for (uint64_t seed = 1; seed <= 10; seed++) {
        plan_rate(true, 23, 10);
        workload.seed = seed;
        play((struct queue_model){1, .service_ns = NS_PER_MS});
        for (size_t type = 0; type < TRANSACTION_TYPES; type++)
            assert_near(played.total->measured[type].outcomes.committed, 10 * deck[type],
                        MIN(deck[type], 5));
        uint32_t tenths[10] = {0};
        for (uint32_t w_id = 1; w_id <= UNITS; w_id++) {
            assert_in_range(played.visits[w_id], 0, 1);
            tenths[(w_id - 1) * 10 / UNITS] += played.visits[w_id];
        }
        for (size_t tenth = 0; tenth < 10; tenth++)
            assert_near(tenths[tenth], 23, 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gaps_of_a_fleet_are_exponential_and_independent),
        cmocka_unit_test(poisson_counts_vary_as_much_as_their_mean_at_every_scale),
        cmocka_unit_test(even_arrivals_are_even_over_the_fleet_whatever_the_shares),
        cmocka_unit_test(arrivals_follow_the_warm_up_stages_and_ramps),
        cmocka_unit_test(a_jump_lands_where_steps_do_and_the_seed_decides_where),
        cmocka_unit_test(thirty_days_do_not_drift_at_the_lowest_rate_or_the_highest),
        cmocka_unit_test(waits_are_those_of_the_m_d_1_queue),
        cmocka_unit_test(waits_are_those_of_the_m_d_c_queue),
        cmocka_unit_test(a_stall_gives_the_percentiles_that_its_length_implies),
        cmocka_unit_test(a_pause_of_the_loop_is_lateness_and_moves_no_arrival_to_another_second),
        cmocka_unit_test(an_overload_leaves_a_backlog_whose_ages_and_mix_are_known),
        cmocka_unit_test(a_limit_skips_the_stale_and_counts_the_slow_as_late),
        cmocka_unit_test(what_a_hung_database_holds_is_unfinished_and_the_rest_is_backlog),
        cmocka_unit_test(a_few_transactions_keep_the_mix_and_spread_over_the_warehouses),
    };
    return cmocka_run_group_tests(tests, NULL, forget_play);
}
