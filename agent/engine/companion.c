#include "agent/engine/companion.h"

// After the connection to a replica is lost, reads wait this long for it to return before they go
// to the primary. They stop waiting sooner if the replica refuses a login.
#define PATIENCE_NS (2 * NS_PER_S)
#define CHECK_PERIOD_NS NS_PER_S
#define CHECK_TIMEOUT_NS (20 * NS_PER_S)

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
    // In an audited run, a statement that cannot be cancelled puts the audit in doubt. A read
    // cannot change anything, so it is not added to the statements to cancel.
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
    if (companion->is_in_use || companion->is_being_checked || !companion->db ||
        !db_is_broken(companion->db))
        return;
    companion_service(companion)->lost_connections++;
    lose(companion);
}

static void check_server(struct companion *companion)
{
    struct db_error error;
    bool is_replica =
        db_require_replica(companion->db, companion->loop->run->database, &companion->server,
                           clock_now_ns() + CHECK_TIMEOUT_NS, &error);
    companion->is_being_checked = false;
    companion->next_check_ns = clock_now_ns() + CHECK_PERIOD_NS;
    wait_queue_wake_all(&companion->changed);
    if (!is_replica)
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
    companion->is_being_checked = companion->db && !companion->connects_for_each_job;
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
    companion->is_being_checked = companion->db != NULL;
    while (!fiber_is_cancelled()) {
        if (companion->is_down)
            try_to_reconnect(companion);
        else if (companion->is_being_checked)
            check_server(companion);
        else
            wait_queue_wait(&companion->changed, NO_DEADLINE);
    }
    if (!companion->is_in_use) // otherwise companion_release closes it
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

static bool is_worth_waiting_for(const struct companion *companion)
{
    return companion->is_down && !companion->loop->dialers[companion->endpoint].failing_since_ns &&
           clock_now_ns() < companion->awaited_until_ns;
}

bool companion_await(struct companion *companion)
{
    lose_if_broken(companion);
    while (companion->is_being_checked || is_worth_waiting_for(companion)) {
        // A running check ends by its own deadline, so this wait needs none.
        int64_t until_ns = companion->is_being_checked ? NO_DEADLINE : companion->awaited_until_ns;
        if (wait_queue_wait(&companion->changed, until_ns) == WAIT_CANCELLED)
            break;
    }
    return !companion->is_down && !fiber_is_cancelled();
}

// Starts a periodic check that the connection still leads to a replica. It is started just after a
// read, so that the next read seldom has to wait for it.
static void check_if_due(struct companion *companion)
{
    const struct loop_context *loop = companion->loop;
    if (!companion->db ||
        loop->start_clock_ns + loop->recorder.advanced_ns < companion->next_check_ns ||
        !db_may_have_left_replica(companion->db, loop->run->database, companion->server))
        return;
    companion->is_being_checked = true;
    wait_queue_wake_all(&companion->changed);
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
    if (attempt_completed(outcome)) {
        check_if_due(companion);
        return outcome;
    }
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

void companion_tend(struct companion *companion, bool is_awaited)
{
    lose_if_broken(companion);
    struct replica_service *service = companion_service(companion);
    uint64_t slot = recorder_slot_bit(companion->loop->recorder.advanced_ns);
    if (companion->is_down && clock_now_ns() >= companion->awaited_until_ns)
        service->down |= slot;
    if (is_awaited)
        service->waited |= slot;
    if (companion->loop->lag_prober && companion->db && !companion->is_being_checked)
        replica_lags_note_server(&companion->loop->recorder.interval->replica_lags,
                                 replica_of(companion), companion->server.started_unix_us);
}
