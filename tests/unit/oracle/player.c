#include "tests/unit/oracle/player.h"

#include "agent/engine/due_times.h"
#include "agent/engine/job_queue.h"
#include "agent/engine/schedule.h"
#include "common/measure/catalog.h"
#include "tests/unit/testing.h"

#include <sys/param.h>

struct connection {
    struct job *job; // NULL while it is idle
    struct transaction transaction;
    int64_t free_since_ns;
};

struct player {
    struct agent_run run; // It comes first, so that state_new can find the player.
    const struct scenario *scenario;
    struct transaction_list *transactions;
    struct arena *arena;
    struct agent_seconds seconds;
    struct random random;
    struct recorder recorder;
    struct job_queue *queue;
    struct connection *connections;
    bool queue_has_moved;
    struct due_times *due_times; // may be NULL

    // With a rate: the first arrival that is not yet in the list or on a connection, and how many
    // of those that the recorder's second has given up are.
    struct schedule_cursor unnoted;
    uint64_t noted_skipped, noted_backlog;
};

static void *state_new(const struct agent_run *run, const struct pool_layout *pool,
                       struct recorder *recorder)
{
    (void)pool;
    (void)recorder;
    return (struct player *)run;
}

static void state_free(void *state)
{
    (void)state;
}

static void draw(void *state, struct job *job)
{
    struct player *player = state;
    job->type = model_draw_type(player->scenario, &player->random);
}

// As a script does, it times each command that got its answer, and shows a rollback as service.
static void note_ending(void *state, const struct job *job, enum attempt_outcome ending,
                        int64_t now_ns)
{
    struct player *player = state;
    if (player->scenario->is_tpcc)
        return;
    const int64_t *commands_ns = player->connections[job->connection].transaction.commands_ns;
    for (uint32_t i = 0; i < (attempt_completed(ending) ? MODEL_COMMANDS : 1); i++)
        recorder_count_command(&player->recorder, job, i, commands_ns[i], false, now_ns);
    if (ending == ATTEMPT_ROLLED_BACK)
        recorder_count_service(&player->recorder, job, now_ns);
}

static const struct workload modelled = {
    .transaction_bytes = 1,
    .state_new = state_new,
    .state_free = state_free,
    .draw = draw,
    .note_ending = note_ending,
};

static void note_never_begun(struct player *player, enum fate fate, int64_t now_ns)
{
    int64_t due_ns = player->unnoted.due_ns;
    if (fate == FATE_SKIPPED)
        assert_true(now_ns - due_ns > player->scenario->latency_limit_ns);
    else
        assert_true(due_ns < player->recorder.end_ns && player->recorder.end_ns <= now_ns);
    transaction_list_add(player->transactions,
                         (struct transaction){fate, .due_ns = due_ns, .closed_ns = now_ns});
    schedule_step(&player->unnoted);
}

// The arrivals give up the oldest first, and only the recorder's counts tell that they have.
static void note_given_up(struct player *player, int64_t now_ns)
{
    const struct interval *interval = player->recorder.interval;
    uint64_t skipped = 0, backlog = 0;
    for (size_t type = 0; type < interval->type_count; type++) {
        skipped +=
            interval->measured[type].outcomes.skipped + interval->unmeasured[type].outcomes.skipped;
        backlog += interval->unmeasured[type].outcomes.backlog;
    }
    for (; player->noted_skipped < skipped; player->noted_skipped++)
        note_never_begun(player, FATE_SKIPPED, now_ns);
    for (; player->noted_backlog < backlog; player->noted_backlog++)
        note_never_begun(player, FATE_BACKLOG, now_ns);
}

static void end_load(void *context, int64_t now_ns)
{
    struct player *player = context;
    job_queue_count_open(player->queue, now_ns);
    note_given_up(player, now_ns);
}

static void note_due_time(void *context, uint32_t type, enum due_fate fate, uint64_t count,
                          int64_t now_ns, int64_t age_ns)
{
    struct player *player = context;
    uint32_t second = player->recorder.second;
    due_times_add(player->due_times, second, type, fate, count, now_ns - second * NS_PER_S, age_ns);
}

static void end_second(void *context, const struct interval *interval, uint32_t second,
                       bool measured)
{
    (void)measured;
    struct player *player = context;
    struct agent_seconds *seconds = &player->seconds;
    job_queue_end_second(player->queue);
    if (player->due_times)
        due_times_send(player->due_times);
    seconds->items = memory_resize(seconds->items, seconds->count + 1, sizeof(Pb__Interval *));
    seconds->items[seconds->count++] = interval_to_message(interval, second, player->arena);
    player->noted_skipped = player->noted_backlog = 0;
}

static void begin(struct player *player, uint32_t index, int64_t now_ns)
{
    struct connection *connection = &player->connections[index];
    struct job *job = job_queue_take(player->queue, index, connection->free_since_ns, now_ns);
    note_given_up(player, now_ns);
    if (!job)
        return;
    int64_t due_ns = now_ns;
    if (player->run.settings->rate) {
        due_ns = player->unnoted.due_ns;
        schedule_step(&player->unnoted);
    }
    player->queue_has_moved = true;
    connection->job = job;
    connection->transaction =
        model_run(player->scenario, &player->random, job->type, due_ns, now_ns);
}

static void finish(struct player *player, struct connection *connection, int64_t now_ns)
{
    static const enum attempt_outcome endings[] = {[FATE_COMMITTED] = ATTEMPT_COMMITTED,
                                                   [FATE_ROLLED_BACK] = ATTEMPT_ROLLED_BACK,
                                                   [FATE_FAILED] = ATTEMPT_FAILED};
    const struct transaction *transaction = &connection->transaction;
    struct job *job = connection->job;
    job->parts_ns[PART_CONNECT] = transaction->connect_ns;
    job->parts_ns[PART_SLEEP] = transaction->sleep_ns;
    job->parts_ns[PART_DATABASE] = transaction_database_ns(transaction);
    if (transaction->fate == FATE_FAILED)
        interval_count_error(player->recorder.interval, "23505", "duplicate key", 1);
    job_queue_finish(player->queue, job, endings[transaction->fate], now_ns);
    transaction_list_add(player->transactions, *transaction);
    connection->job = NULL;
    connection->free_since_ns = now_ns;
}

// Returns the moment of the next answer.
static int64_t serve(struct player *player, int64_t now_ns)
{
    int64_t next_ns = INT64_MAX;
    for (uint32_t index = 0; index < player->scenario->connections; index++) {
        struct connection *connection = &player->connections[index];
        bool is_answered = connection->job && connection->transaction.answer_ns <= now_ns;
        if (is_answered)
            finish(player, connection, now_ns);
        if (!connection->job && !job_queue_is_spent(player->queue, index) &&
            (is_answered || job_queue_waiting(player->queue) > 0))
            begin(player, index, now_ns);
        if (connection->job)
            next_ns = MIN(next_ns, connection->transaction.answer_ns);
    }
    return next_ns;
}

// This follows pool_tend.
static void tend(struct player *player, int64_t now_ns)
{
    bool is_stuck = !player->queue_has_moved && job_queue_waiting(player->queue) > 0;
    player->queue_has_moved = false;
    player->recorder.waiting_endpoints = 0;
    for (uint32_t index = 0; index < player->scenario->connections; index++) {
        const struct connection *connection = &player->connections[index];
        if (connection->job && !model_is_sleeping(&connection->transaction, now_ns) &&
            (is_stuck || recorder_shows_service(&player->recorder, connection->job->type)))
            player->recorder.waiting_endpoints = 1;
    }
}

// Returns the moment at which the drain is over or the transactions are done.
static int64_t run_pool(struct player *player, int64_t hears_of_stop_ns)
{
    struct recorder *recorder = &player->recorder;
    int64_t start_ns = catalog_load_start_ns(player->run.settings);
    for (int64_t now_ns = 0; now_ns < start_ns; now_ns = recorder->next_probe_ns) {
        recorder_advance(recorder, now_ns);
        recorder_probe(recorder, now_ns);
    }
    for (uint32_t index = 0; index < player->scenario->connections; index++)
        player->connections[index].free_since_ns = start_ns;
    for (int64_t now_ns = start_ns;;) {
        recorder_advance(recorder, now_ns);
        if (now_ns >= hears_of_stop_ns) {
            recorder_stop(recorder, player->scenario->stop_ns, now_ns);
            hears_of_stop_ns = INT64_MAX;
        }
        if (job_queue_next_ns(player->queue) <= now_ns)
            job_queue_collect(player->queue, now_ns);
        int64_t answer_ns = serve(player, now_ns);
        int64_t limit_ns = recorder->end_ns + player->scenario->drain_limit_ns;
        bool is_probe = now_ns >= recorder->next_probe_ns;
        recorder_probe(recorder, now_ns);
        if (now_ns >= limit_ns || job_queue_is_finished(player->queue) ||
            (is_probe && recorder->ended && job_queue_is_drained(player->queue)))
            return now_ns;
        if (is_probe)
            tend(player, now_ns);
        now_ns = MIN(MIN(answer_ns, job_queue_next_ns(player->queue)),
                     MIN(recorder->next_probe_ns, limit_ns));
    }
}

// A transaction whose commit was sent ends as unknown, and the others stay open for the queue.
static void abandon(struct player *player, int64_t now_ns)
{
    for (uint32_t index = 0; index < player->scenario->connections; index++) {
        struct connection *connection = &player->connections[index];
        struct transaction *transaction = &connection->transaction;
        if (!connection->job)
            continue;
        transaction->fate = FATE_ABANDONED;
        transaction->closed_ns = now_ns;
        transaction_list_add(player->transactions, *transaction);
        if (transaction->answer_ns - now_ns < transaction->commands_ns[1] / 2) {
            connection->job->was_abandoned = true;
            job_queue_finish(player->queue, connection->job, ATTEMPT_UNKNOWN, now_ns);
        }
    }
    job_queue_abandon(player->queue, now_ns);
    note_given_up(player, now_ns);
}

static int64_t moment_of_hearing(const struct scenario *scenario, uint32_t agent)
{
    if (!scenario->stop_ns)
        return INT64_MAX;
    return agent == 0 && scenario->stop_delay_ns ? scenario->stop_ns + scenario->stop_delay_ns
                                                 : scenario->stop_ns - NS_PER_S / 2;
}

struct agent_seconds player_play(const struct scenario *scenario, const Pb__Header *header,
                                 uint32_t agent, struct transaction_list *transactions,
                                 struct outbox *outbox, struct arena *arena)
{
    const Pb__Share *share = header->agents[agent]->share;
    struct pool_layout pool = {0, share->first_unit, share->connections, share->first_connection,
                               share->connections};
    struct player player = {
        .run = {.workload = &modelled, .settings = header->workload, .share = share},
        .scenario = scenario,
        .transactions = transactions,
        .arena = arena,
        .random = random_stream(scenario->seed, 1 + agent),
        .connections = arena_new(arena, share->connections, sizeof(struct connection)),
        .due_times = outbox ? due_times_new(outbox) : NULL,
    };
    if (header->workload->rate)
        schedule_begin(&player.unnoted, header->workload, &pool);
    recorder_init(&player.recorder, header->workload, 1,
                  (struct recorder_hooks){.interval_ended = end_load,
                                          .second_ended = end_second,
                                          .context = &player,
                                          .work_ended = outbox ? note_due_time : NULL});
    player.queue = job_queue_new(&player.run, &pool, &player.recorder);

    int64_t now_ns = run_pool(&player, moment_of_hearing(scenario, agent));
    abandon(&player, now_ns);
    recorder_end_second(&player.recorder, now_ns);
    // Whatever came due must be in the list, or the truth would lack it too.
    if (header->workload->rate)
        assert_true(player.unnoted.due_ns >= player.recorder.end_ns ||
                    (scenario->transactions_each > 0 &&
                     player.unnoted.index == scenario->transactions_each * pool.units));
    job_queue_free(player.queue);
    recorder_fini(&player.recorder);
    free(player.due_times);
    return player.seconds;
}
