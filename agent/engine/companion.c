#include "agent/engine/companion.h"

// How long after a loss reads wait for the replica, unless it refuses a login sooner.
#define PATIENCE_NS (2 * NS_PER_S)

static uint32_t replica_of(const struct companion *companion)
{
    return companion->endpoint - companion->loop->run->layout.endpoints;
}

struct replica_service *companion_service(const struct companion *companion)
{
    return &companion->loop->recorder.interval->replica_service[replica_of(companion)];
}

static void name_replica(const struct companion *companion, struct db_error *error)
{
    error_wrap(&error->error, "--replica number %u", replica_of(companion) + 1);
}

static void count_error(const struct companion *companion, const struct db_error *error)
{
    interval_count_error(companion->loop->recorder.interval, error->sqlstate, error->error.message,
                         1);
}

static void close_db(struct companion *companion)
{
    const struct agent_run *run = companion->loop->run;
    // An audit doubts its result over a statement that it could not cancel, but a read is harmless.
    if (!run->accounts)
        db_hand_over_abandoned(companion->db, run->abandoned);
    db_close(companion->db);
    companion->db = NULL;
}

static void lose(struct companion *companion)
{
    close_db(companion);
    companion->is_down = true;
    companion->awaited_until_ns = clock_now_ns() + PATIENCE_NS;
    dialer_note_loss(&companion->loop->dialers[companion->endpoint]);
    wait_queue_wake_all(&companion->changed);
}

static void lose_if_broken(struct companion *companion)
{
    if (companion->is_in_use || !companion->db || !db_is_broken(companion->db))
        return;
    companion_service(companion)->lost_connections++;
    lose(companion);
}

static void try_to_reconnect(struct companion *companion)
{
    struct loop_context *loop = companion->loop;
    struct db_error error;
    companion->db = dialer_connect(&loop->dialers[companion->endpoint], loop->run,
                                   companion->endpoint, 0, &error);
    if (fiber_is_cancelled())
        return;
    companion->is_down = !companion->db;
    companion->awaited_until_ns = 0;
    wait_queue_wake_all(&companion->changed);
    if (companion->connects_for_each_job)
        close_db(companion);
    if (!companion->is_down)
        return;
    loop_context_now(loop);
    name_replica(companion, &error);
    count_error(companion, &error);
    if (error.kind == DB_PERMANENT)
        outbox_post_fault(loop->run->outbox, error.error.message);
}

static void keep_open(void *context)
{
    struct companion *companion = context;
    if (!loop_context_open(companion->loop, companion->endpoint, !companion->connects_for_each_job,
                           &companion->db))
        return;
    while (!fiber_is_cancelled()) {
        if (companion->is_down)
            try_to_reconnect(companion);
        else
            wait_queue_wait(&companion->changed, NO_DEADLINE);
    }
    if (!companion->is_in_use) // or else companion_release does
        close_db(companion);
}

struct companion *companion_new(struct loop_context *loop, uint32_t endpoint,
                                bool connects_for_each_job)
{
    struct companion *companion = memory_new(1, sizeof *companion);
    companion->loop = loop;
    companion->endpoint = endpoint;
    companion->connects_for_each_job = connects_for_each_job;
    loop->unopened++;
    fiber_group_start(&loop->fibers, keep_open, companion);
    return companion;
}

bool companion_await(struct companion *companion)
{
    lose_if_broken(companion);
    const struct dialer *dialer = &companion->loop->dialers[companion->endpoint];
    while (companion->is_down && !dialer->failing_since_ns &&
           clock_now_ns() < companion->awaited_until_ns &&
           wait_queue_wait(&companion->changed, companion->awaited_until_ns) == WAIT_OK)
        continue;
    return !companion->is_down && !fiber_is_cancelled();
}

enum attempt_outcome companion_release(struct companion *companion, enum attempt_outcome outcome,
                                       struct db_error *error)
{
    companion->is_in_use = false;
    if (fiber_is_cancelled() || companion->connects_for_each_job)
        close_db(companion);
    struct replica_service *service = companion_service(companion);
    if (attempt_completed(outcome) || outcome == ATTEMPT_FAILED)
        service->served |= recorder_slot_bit(companion->loop->recorder.advanced_ns);
    if (attempt_completed(outcome))
        return outcome;
    name_replica(companion, error);
    if (outcome == ATTEMPT_FAILED || outcome == ATTEMPT_FATAL)
        return outcome;
    if (fiber_is_cancelled())
        return ATTEMPT_DEADLINE;

    if (db_met_conflict(error)) {
        service->cancelled++;
        if (companion->db && db_is_broken(companion->db))
            lose(companion);
        return ATTEMPT_CONFLICT;
    }
    service->lost_connections++;
    count_error(companion, error);
    lose(companion);
    return ATTEMPT_LOST;
}

void companion_tend(struct companion *companion, const struct job *job)
{
    lose_if_broken(companion);
    struct replica_service *service = companion_service(companion);
    uint64_t slot = recorder_slot_bit(companion->loop->recorder.advanced_ns);
    if (companion->is_down && clock_now_ns() >= companion->awaited_until_ns)
        service->down |= slot;
    if (job && !job->is_sleeping)
        service->waited |= slot;
}
