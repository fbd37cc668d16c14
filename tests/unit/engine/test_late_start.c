// A loop whose order to start arrives after the agreed moment, on a real thread without a database.
#include "agent/engine/run_loop.h"
#include "common/base/clock.h"
#include "tests/unit/engine/idle_workload.h"
#include "tests/unit/testing.h"

#include <semaphore.h>
#include <stdlib.h>
#include <sys/param.h>

#define LONGEST_MOVE_NS (250 * NS_PER_MS)

struct observed {
    sem_t has_news;
    int64_t start_lag_ns;
    int64_t last_ending_ns; // since the start that the loop went by
    int64_t elapsed_ns;     // since the order was given
};

static void note_ending(void *state, const struct job *job, enum attempt_outcome ending,
                        int64_t now_ns)
{
    (void)state;
    (void)job;
    (void)ending;
    (void)now_ns;
}

static enum attempt_outcome commit(struct db *db, const Pb__Workload *settings, struct job *job,
                                   struct db_error *error)
{
    (void)db;
    (void)settings;
    (void)job;
    (void)error;
    return ATTEMPT_COMMITTED;
}

static const struct workload clients = {
    .transaction_bytes = 1,
    .has_clients = true,
    .state_new = state_new,
    .state_free = ignore_state,
    .draw = draw,
    .note_ending = note_ending,
    .end_second = ignore_state,
    .attempt = commit,
};

static void take_news(void *context, const struct loop_news *news)
{
    struct observed *observed = context;
    struct loop_second *second = news->second;
    bool wakes_test = !second || second->is_last;
    if (second) {
        observed->start_lag_ns = second->start_lag_ns;
        observed->last_ending_ns = MAX(observed->last_ending_ns, second->interval->last_ending_ns);
        arena_clear(&second->arena);
        free(second);
    }
    if (wakes_test)
        sem_post(&observed->has_news);
}

// Runs one transaction of one client, out of `fleet_clients` in the whole run.
static void start_late(struct observed *observed, int64_t late_ns, uint32_t fleet_clients)
{
    Pb__TransactionType type = PB__TRANSACTION_TYPE__INIT, *types[] = {&type};
    Pb__Catalog catalog = {.n_types = 1, .types = types};
    Pb__Workload settings = {.catalog = &catalog,
                             .units = fleet_clients,
                             .duration_ns = 60 * NS_PER_S,
                             .drain_limit_ns = NS_PER_S,
                             .transactions_per_unit = 1};
    Pb__Share share = {.first_unit = 1, .last_unit = 1};
    struct pool_layout pool = {.first_unit = 1, .units = 1, .connections = 1};
    _Atomic uint32_t opened = 0;
    _Atomic int64_t first_start_ns = 0, shift_ns = 0;
    struct agent_run run = {.workload = &clients,
                            .settings = &settings,
                            .share = &share,
                            .layout = {.loops = 1, .endpoints = 1, .pool_count = 1, .pools = &pool},
                            .opened_connections = &opened,
                            .first_start_clock_ns = &first_start_ns};
    *observed = (struct observed){0};
    sem_init(&observed->has_news, 0, 0);
    struct error error;
    struct loop *thread = loop_start("late", &error);
    assert_non_null(thread);
    struct run_loop *loop = run_loop_new(&run, 0, thread, take_news, observed);
    sem_wait(&observed->has_news);

    int64_t ordered_ns = clock_now_ns();
    run_loop_start(loop, ordered_ns - late_ns, &shift_ns);
    sem_wait(&observed->has_news);
    observed->elapsed_ns = clock_now_ns() - ordered_ns;
    run_loop_free(loop);
    loop_stop(thread);
    sem_destroy(&observed->has_news);
    assert_true(observed->start_lag_ns >= late_ns);
}

TEST(a_counted_run_is_timed_from_when_its_only_agent_began)
{
    struct observed observed;
    unsigned tries = 0;
    do // A machine that stalls may make the start too late to be moved.
        start_late(&observed, 100 * NS_PER_MS, 1);
    while (observed.start_lag_ns >= LONGEST_MOVE_NS && ++tries < 20);
    assert_in_range(observed.last_ending_ns, 1, observed.elapsed_ns);
}

TEST(an_agent_among_others_keeps_the_agreed_start)
{
    struct observed observed;
    start_late(&observed, 100 * NS_PER_MS, 2);
    assert_true(observed.last_ending_ns >= 100 * NS_PER_MS);
}

TEST(a_long_delay_stays_in_the_result)
{
    struct observed observed;
    start_late(&observed, LONGEST_MOVE_NS, 1);
    assert_true(observed.last_ending_ns >= LONGEST_MOVE_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_counted_run_is_timed_from_when_its_only_agent_began),
        cmocka_unit_test(an_agent_among_others_keeps_the_agreed_start),
        cmocka_unit_test(a_long_delay_stays_in_the_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
