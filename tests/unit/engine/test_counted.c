// Clients that each do a number of transactions, and their commands' times, in invented time.
#include "agent/engine/job_queue.h"
#include "agent/engine/schedule.h"
#include "common/base/random.h"
#include "common/measure/catalog.h"
#include "common/wire/protocol.h"
#include "tests/unit/engine/idle_workload.h"
#include "tests/unit/testing.h"

#include <sys/param.h>

enum {
    CLIENTS = 5,
    EACH = 200,
};

static Pb__TransactionType types[MAX_TRANSACTION_TYPES], *type_list[MAX_TRANSACTION_TYPES];
static Pb__Catalog catalog;
static Pb__RateStage stage, *stage_list[] = {&stage};
static Pb__Rate rate;
static Pb__Workload settings;

static struct {
    struct recorder recorder;
    struct job_queue *queue;
    struct interval *total;
    uint64_t ended[CLIENTS];
    int64_t last_ending_ns;
} played;

static void plan_types(size_t count, size_t commands)
{
    for (size_t type = 0; type < count; type++) {
        types[type] = (Pb__TransactionType){.n_commands = commands};
        type_list[type] = &types[type];
    }
    catalog = (Pb__Catalog){.n_types = count, .types = type_list};
}

// Back to back if `tps` is 0.
static void plan(double tps, bool is_even)
{
    static uint32_t deck[] = {1};
    plan_types(1, 2);
    stage = (Pb__RateStage){.from_tps = tps, .to_tps = tps, .length_ns = MAX_PHASE_S * NS_PER_S};
    rate = (Pb__Rate){.n_stages = 1, .stages = stage_list, .is_even = is_even};
    settings = (Pb__Workload){.catalog = &catalog,
                              .units = CLIENTS,
                              .seed = 7,
                              .duration_ns = stage.length_ns,
                              .n_deck = 1,
                              .deck = deck,
                              .rate = tps > 0 ? &rate : NULL,
                              .transactions_per_unit = EACH};
}

static struct arrivals *no_arrivals(void *state)
{
    (void)state;
    return NULL;
}

static void note_ending(void *recorder, const struct job *job, enum attempt_outcome ending,
                        int64_t now_ns)
{
    (void)ending;
    played.ended[job->connection]++;
    played.last_ending_ns = now_ns;
    recorder_count_command(recorder, job, 1, 300 * NS_PER_US, false, now_ns);
    recorder_count_command(recorder, job, 2, 300 * NS_PER_US, false, now_ns); // beyond those timed
}

static const struct workload clients = {
    .transaction_bytes = 1,
    .has_clients = true,
    .state_new = state_new,
    .state_free = ignore_state,
    .own_arrivals = no_arrivals,
    .draw = draw,
    .note_ending = note_ending,
    .end_second = ignore_state,
};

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
    assert_true(interval_message_is_valid(message, 1));
    interval_add_message(played.total, message);
    arena_clear(&arena);
}

static int forget_play(void **state)
{
    (void)state;
    interval_free(played.total);
    memset(&played, 0, sizeof played);
    return 0;
}

// Client c takes c + 1 service times, and the last client's transactions all fail.
static void play(int64_t service_ns, int64_t stop_ns)
{
    forget_play(NULL);
    played.total = interval_new(1, 0);
    interval_time_commands(played.total, &catalog);
    struct agent_run run = {.workload = &clients, .settings = &settings};
    recorder_init(&played.recorder, &settings, 1,
                  (struct recorder_hooks){end_load, add_second, .context = NULL});
    played.queue =
        job_queue_new(&run, &(struct pool_layout){0, 1, CLIENTS, 0, CLIENTS}, &played.recorder);
    recorder_stop(&played.recorder, stop_ns, 0);

    struct job *jobs[CLIENTS] = {0};
    int64_t answers_ns[CLIENTS] = {0}, now_ns = 0;
    for (int64_t next_ns = 0;
         !(played.recorder.ended ? job_queue_is_drained : job_queue_is_finished)(played.queue);) {
        now_ns = next_ns;
        assert_true(now_ns < 1000 * NS_PER_S);
        recorder_advance(&played.recorder, now_ns);
        if (job_queue_next_ns(played.queue) <= now_ns)
            job_queue_collect(played.queue, now_ns);
        next_ns = now_ns + PROBE_PERIOD_NS;
        for (uint32_t c = 0; c < CLIENTS; c++) {
            if (!jobs[c] || answers_ns[c] <= now_ns) {
                if (jobs[c])
                    job_queue_finish(played.queue, jobs[c],
                                     c == CLIENTS - 1 ? ATTEMPT_FAILED : ATTEMPT_COMMITTED, now_ns);
                jobs[c] = job_queue_take(played.queue, c, now_ns, now_ns);
                answers_ns[c] = jobs[c] ? now_ns + (c + 1) * service_ns : INT64_MAX;
            }
            next_ns = MIN(next_ns, answers_ns[c]);
        }
        next_ns = MIN(next_ns, job_queue_next_ns(played.queue));
    }
    job_queue_abandon(played.queue, now_ns);
    recorder_end_second(&played.recorder, now_ns);
    job_queue_free(played.queue);
    recorder_fini(&played.recorder);
}

static void expect_all_done(void)
{
    const struct tally *measured = played.total->measured;
    assert_int_equal(outcomes_done(&measured->outcomes), CLIENTS * EACH);
    assert_int_equal(outcomes_ended(&played.total->unmeasured->outcomes), 0);
    assert_int_equal(measured->open_at_end_us.spread.count, 0);
    assert_int_equal(played.total->finished_units, CLIENTS);
    assert_int_equal(played.total->rate.due, settings.rate ? CLIENTS * EACH : 0);
    assert_int_equal(played.total->last_ending_ns, played.last_ending_ns);
    assert_int_equal(measured->commands_us[0].spread.count, 0);
    assert_int_equal(measured->commands_us[1].spread.count,
                     CLIENTS * EACH - measured->outcomes.skipped);
}

TEST(slow_clients_do_as_many_as_fast_ones)
{
    const double rates_tps[] = {0, 50, 1000, MAX_RATE_TPS};
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(rates_tps); i++) {
        plan(rates_tps[i / 2], i % 2);
        play(3 * NS_PER_MS, INT64_MAX);
        expect_all_done();
        for (size_t c = 0; c < CLIENTS; c++)
            assert_int_equal(played.ended[c], EACH);
        if (!settings.rate)
            assert_int_equal(played.last_ending_ns, 3 * NS_PER_S);
    }
}

TEST(skipped_transactions_count_towards_the_number)
{
    for (int64_t tps = 1000; tps <= 10000000; tps *= 10) {
        plan((double)tps, false);
        settings.latency_limit_ns = 5 * NS_PER_MS;
        play(10 * NS_PER_MS, INT64_MAX);
        expect_all_done();
        assert_true(played.total->measured->outcomes.skipped > CLIENTS * EACH / 2);
    }
}

TEST(what_outlasts_the_schedule_is_overdue)
{
    plan(10, true);
    play(NS_PER_MS, INT64_MAX);
    assert_int_equal(played.total->rate.overdue, 0);
    // The schedule takes a second, in which the clients do 100 + 50 + 33 + 25 + 20, less the edges.
    plan(1000, true);
    play(10 * NS_PER_MS, INT64_MAX);
    assert_in_range(played.total->rate.overdue, 771, 777);
}

TEST(a_stop_leaves_no_more_behind_than_was_planned)
{
    plan(100000, false);
    play(10 * NS_PER_MS, NS_PER_S);
    const Pb__Outcomes *outside = &played.total->unmeasured->outcomes;
    assert_true(outside->backlog > 0);
    assert_int_equal(outcomes_ended(outside) + outcomes_ended(&played.total->measured->outcomes),
                     CLIENTS * EACH);
}

TEST(a_bounded_pass_lands_where_steps_do)
{
    struct random random = random_stream(1, 1);
    for (int round = 0; round < 200; round++) {
        plan(round % 4 < 2 ? 300 : MAX_RATE_TPS, round % 2);
        struct schedule_cursor passed, stepped;
        schedule_begin(&passed, &settings, &(struct pool_layout){.first_unit = 2, .units = 3});
        stepped = passed;
        uint64_t most = random_next(&random) % 1000;
        int64_t until_ns = (int64_t)(random_next(&random) % (5 * NS_PER_S));
        while (stepped.index < most && stepped.due_ns < until_ns)
            schedule_step(&stepped);
        assert_int_equal(schedule_pass_at_most(&passed, until_ns, most), stepped.index);
        assert_int_equal(passed.due_ns, stepped.due_ns);
    }
}

TEST(the_longest_scripts_give_up_timed_commands_first)
{
    plan_types(3, 700);
    types[1].n_commands = 12;
    assert_int_equal(catalog_timed_commands(&catalog, 0), 250);
    assert_int_equal(catalog_timed_commands(&catalog, 1), 12);
    assert_int_equal(catalog_timed_commands(&catalog, 2), 250);
    plan_types(MAX_TRANSACTION_TYPES, 300);
    assert_int_equal(catalog_timed_commands(&catalog, 127), 4);
}

TEST(widely_spread_commands_fit_a_message_and_keep_every_sample)
{
    plan_types(MAX_TRANSACTION_TYPES, 300);
    struct interval *full = interval_new(catalog.n_types, 0);
    interval_time_commands(full, &catalog);
    for (size_t i = 0; i < MAX_TIMED_COMMANDS; i++) {
        full->measured[i / 4].outcomes.committed = 1;
        for (uint64_t us = 3; us < 4003; us++)
            histogram_record_many(&full->measured[i / 4].commands_us[i % 4], us, 10000);
    }
    struct arena arena = {0};
    Pb__Interval *message = interval_to_message(full, 0, &arena);
    assert_true(pb__interval__get_packed_size(message) < MAX_ITEM_BYTES / 2);
    assert_true(interval_message_is_valid(message, catalog.n_types));
    interval_reset(full);
    interval_add_message(full, message);
    const struct histogram *last = &full->measured[127].commands_us[3];
    assert_int_equal(last->spread.count, 40000000);
    assert_true(last->spread.min == 3 && last->spread.max == 4002);
    assert_in_range(histogram_percentile(last, 50), 2002, 2018);
    arena_clear(&arena);
    interval_free(full);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slow_clients_do_as_many_as_fast_ones),
        cmocka_unit_test(skipped_transactions_count_towards_the_number),
        cmocka_unit_test(what_outlasts_the_schedule_is_overdue),
        cmocka_unit_test(a_stop_leaves_no_more_behind_than_was_planned),
        cmocka_unit_test(a_bounded_pass_lands_where_steps_do),
        cmocka_unit_test(the_longest_scripts_give_up_timed_commands_first),
        cmocka_unit_test(widely_spread_commands_fit_a_message_and_keep_every_sample),
    };
    return cmocka_run_group_tests(tests, NULL, forget_play);
}
