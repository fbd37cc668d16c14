#include "agent/engine/pool.h"

#include "agent/db/idle.h"
#include "agent/db/tcp.h"
#include "agent/engine/companion.h"
#include "agent/engine/lag_prober.h"
#include "agent/runtime/watch.h"
#include "common/base/sqlstate.h"
#include "common/measure/catalog.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// After an error that the next job would meet too, the connection pauses for this long, so as not
// to flood the server and its log.
#define PAUSE_AFTER_FAULT_NS (200 * NS_PER_MS)
// The deadline for an attempt on a replica. It matches the time that TCP keepalives take to notice
// that a host has disappeared.
#define REPLICA_ANSWER_LIMIT_NS (20 * NS_PER_S)
// TCP's shortest retransmission timeouts: for an ordinary packet, and for the SYN that opens a
// connection. Anything that was faster cannot have waited for one, so the kernel need not be asked.
#define RETRANSMISSION_NS (200 * NS_PER_MS)
#define LOGIN_RETRANSMISSION_NS NS_PER_S

enum {
    HOPELESS_FAILURES = 100, // this many failures in a row of one transaction type stop the run
    MOST_REPLICA_RETRIES = 100,
    MOST_PRELOADED_BYTES = 256, // how much of a transaction's inputs and outputs is preloaded
    MOST_EXAMINED = 256,        // the most connections that one probe searches for a slow one
};

struct connection {
    struct pool *pool;
    uint32_t endpoint;
    struct db *db;               // NULL while it is closed, and when simulated
    struct job *job;             // the job that it is running, or NULL
    struct companion *companion; // NULL unless reads go to replicas
    bool is_down;
    bool is_idle;
    bool is_sleeping;     // its job is in job_sleep, and so is not waiting for the database
    bool is_loss_counted; // `db` broke during a job, and that error has already been counted
    int64_t free_since_ns;
};

struct pool {
    struct loop_context *loop;
    const struct agent_run *run;
    struct job_queue *queue;
    bool connects_for_each_job;
    bool has_started;
    bool is_running;
    bool queue_has_moved; // a job has been taken from the queue since the last probe
    struct alarm alarm;
    int64_t alarm_ns;
    struct wait_queue idle;
    size_t woken; // connections that have been woken from `idle` but have not run yet
    uint32_t failures_in_a_row[MAX_TRANSACTION_TYPES];
    uint64_t unattended_events; // the value of watch_unattended_events at the last probe
    // Each probe asks the kernel about one slow connection, round robin; the search starts here.
    uint32_t next_to_examine;
    uint32_t connection_count;
    struct connection connections[];
};

// Wakes an idle connection for each waiting job, and sets the alarm for when the next job is due.
static void dispatch(struct pool *pool)
{
    if (!pool->is_running)
        return;
    size_t waiting = job_queue_waiting(pool->queue);
    while (pool->woken < waiting && wait_queue_wake_one(&pool->idle))
        pool->woken++;

    int64_t next_ns = job_queue_next_ns(pool->queue);
    if (next_ns != pool->alarm_ns) {
        pool->alarm_ns = next_ns;
        alarm_set(&pool->alarm,
                  next_ns == INT64_MAX ? NO_DEADLINE : pool->loop->start_clock_ns + next_ns);
    }
}

static void collect_due_work(void *context)
{
    struct pool *pool = context;
    pool->alarm_ns = INT64_MAX;
    job_queue_collect(pool->queue, loop_context_now(pool->loop));
    dispatch(pool);
}

static void count_error(struct pool *pool, const struct db_error *error)
{
    interval_count_error(pool->loop->recorder.interval, error->sqlstate, error->error.message, 1);
    if (error->withheld[0])
        outbox_post_withheld(pool->run->outbox, error->error.message, error->withheld);
}

static struct dialer *dialer_of(const struct connection *connection)
{
    return &connection->pool->loop->dialers[connection->endpoint];
}

static void close_connection(struct connection *connection)
{
    db_hand_over_abandoned(connection->db, connection->pool->run->abandoned);
    db_close(connection->db);
    connection->db = NULL;
}

static void begin_outage(struct connection *connection)
{
    struct pool *pool = connection->pool;
    connection->is_down = true;
    recorder_count_loss(&pool->loop->recorder, connection->endpoint, loop_context_now(pool->loop));
    dialer_note_loss(dialer_of(connection));
}

// Replaces a broken connection, retrying until it succeeds. Returns false if the fiber was
// cancelled first. A lost connection begins an outage, unless the server closed it on purpose (a
// dismissal, such as an idle timeout). In that case an outage begins only if a login fails.
static bool reconnect(struct connection *connection)
{
    struct pool *pool = connection->pool;
    const struct db_error *breakage = connection->db ? db_breakage(connection->db) : NULL;
    loop_context_now(pool->loop);
    if (breakage && !connection->is_loss_counted)
        count_error(pool, breakage);
    connection->is_loss_counted = false;
    if (!breakage || breakage->dismissal == DB_NOT_DISMISSED)
        begin_outage(connection);
    close_connection(connection);
    dispatch(pool);

    struct db_error error;
    while (!(connection->db = dialer_connect(dialer_of(connection), pool->run, connection->endpoint,
                                             0, &error))) {
        if (fiber_is_cancelled())
            return false;
        if (!connection->is_down)
            begin_outage(connection);
        loop_context_now(pool->loop);
        count_error(pool, &error);
        if (error.kind == DB_PERMANENT)
            outbox_post_fault(pool->run->outbox, error.error.message);
    }
    connection->is_down = false;
    connection->free_since_ns = loop_context_now(pool->loop);
    return true;
}

// Reconnects while the job stays with this connection, and counts that time as the job's wait for a
// connection. Returns false if the fiber was cancelled first.
static bool reconnect_for(struct connection *connection, struct job *job)
{
    int64_t lost_ns = loop_context_now(connection->pool->loop);
    if (!reconnect(connection))
        return false;
    job->parts_ns[PART_CONNECTION_WAIT] += connection->free_since_ns - lost_ns;
    return true;
}

// Opens a connection for one job, in a run with --reconnect. These logins are part of the load that
// is being measured, so they are not paced. The caller falls back to the dialer's pacing if one
// fails.
static struct db *log_in_for(struct pool *pool, struct job *job, struct db_error *error)
{
    int64_t began_ns = loop_context_now(pool->loop);
    struct db *db = dialer_connect_at_once(&pool->loop->dialers[job->endpoint], pool->run,
                                           job->endpoint, error);
    if (fiber_is_cancelled())
        return db;
    int64_t length_ns = loop_context_now(pool->loop) - began_ns;
    job->parts_ns[PART_CONNECT] += length_ns;
    if (db && length_ns >= LOGIN_RETRANSMISSION_NS && db_has_retransmitted(db))
        recorder_count_unacknowledged(&pool->loop->recorder, job->endpoint);
    return db;
}

static bool connect_for(struct connection *connection, struct job *job)
{
    struct db_error error;
    connection->db = log_in_for(connection->pool, job, &error);
    if (fiber_is_cancelled())
        return false;
    if (connection->db)
        return true;
    count_error(connection->pool, &error);
    return reconnect_for(connection, job);
}

static enum attempt_outcome attempt(const struct pool *pool, struct db *db, struct job *job,
                                    int64_t began_ns, struct db_error *error)
{
    const Pb__Workload *settings = pool->run->settings;
    int64_t began_clock_ns = pool->loop->start_clock_ns + began_ns;
    // Neither the simulated wait nor an attempt on the primary has a deadline. They are bounded by
    // the drain's time limit, which cancels the fiber, and which moves if the run is stopped early.
    if (!db && fiber_sleep_until(began_clock_ns + settings->simulated_latency_ns) != WAIT_OK)
        return ATTEMPT_DEADLINE;
    job->deadline_ns = job->is_on_replica ? began_clock_ns + REPLICA_ANSWER_LIMIT_NS : NO_DEADLINE;
    enum attempt_outcome outcome = pool->run->workload->attempt(db, settings, job, error);
    if (outcome == ATTEMPT_LOST && error->dismissal == DB_DISMISSED_FOR_STATEMENT)
        return ATTEMPT_FATAL;
    // A standby refuses some writes with errors that normally mean a permanent failure, such as
    // 0A000. So check whether the server has become read-only, and if so reconnect.
    if (outcome == ATTEMPT_FATAL && !settings->read_only && !job->is_on_replica &&
        db_close_if_read_only(db, error))
        return ATTEMPT_LOST;
    return outcome;
}

bool job_sleep(struct job *job, int64_t sleep_ns)
{
    struct loop_context *loop = job->holder->pool->loop;
    int64_t began_ns = loop_context_now(loop);
    int64_t paused_ns = loop->recorder.paused_ns;
    job->holder->is_sleeping = true;
    bool has_slept = fiber_sleep_until(loop->start_clock_ns + began_ns + sleep_ns) == WAIT_OK;
    job->holder->is_sleeping = false;
    if (!has_slept)
        return false;
    // Any time beyond the requested sleep is left out of PART_SLEEP, so that it counts as loop lag.
    int64_t length_ns = loop_context_now(loop) - began_ns;
    job->parts_ns[PART_SLEEP] += MIN(MAX(sleep_ns, 0), length_ns);
    job->asleep_ns += length_ns - (loop->recorder.paused_ns - paused_ns);
    return true;
}

// Makes one attempt, and measures its database time. The attempt starts at the connection's
// `free_since_ns`, which is then set to the time at which it ended.
static enum attempt_outcome time_attempt(struct connection *connection, struct db *db,
                                         struct job *job, struct db_error *error)
{
    struct loop_context *loop = connection->pool->loop;
    int64_t began_ns = connection->free_since_ns;
    int64_t paused_ns = loop->recorder.paused_ns;
    job->holder = connection;
    job->asleep_ns = 0;
    size_t mark = fiber_mark_blocks();
    fiber_name_block(connection, sizeof *connection);
    fiber_name_block(job, sizeof *job);
    fiber_name_block(job->transaction,
                     MIN(loop->run->workload->transaction_bytes, MOST_PRELOADED_BYTES));
    if (db)
        db_preload(db);
    enum attempt_outcome outcome = attempt(connection->pool, db, job, began_ns, error);
    fiber_forget_blocks(mark);
    connection->free_since_ns = loop_context_now(loop);
    // Time for which our own loop was paused is not database time, because the answer may have been
    // waiting unread for all of it.
    job->parts_ns[PART_DATABASE] = connection->free_since_ns - began_ns - job->asleep_ns -
                                   (loop->recorder.paused_ns - paused_ns);
    if (db && job->parts_ns[PART_DATABASE] >= RETRANSMISSION_NS)
        loop->recorder.retransmitted += db_has_retransmitted(db);
    return outcome;
}

// Makes attempts until one ends in something other than a retryable conflict. Retries use the same
// inputs, and the job's latency includes them. Updates the connection's `free_since_ns`.
static enum attempt_outcome attempt_until_decided(struct connection *connection, struct job *job,
                                                  struct db_error *error)
{
    struct loop_context *loop = connection->pool->loop;
    const struct workload *workload = loop->run->workload;
    connection->free_since_ns = loop_context_now(loop);
    for (;;) {
        enum attempt_outcome outcome = time_attempt(connection, connection->db, job, error);
        if (outcome != ATTEMPT_CONFLICT)
            return outcome;
        if (workload->may_retry && !workload->may_retry(job, connection->free_since_ns))
            return ATTEMPT_FAILED;
        if (db_is_broken(connection->db))
            return outcome;
        job->parts_ns[PART_RETRIES] += job->parts_ns[PART_DATABASE];
        job->retries++;
    }
}

static void finish(struct connection *connection, struct job *job, enum attempt_outcome ending)
{
    job_queue_finish(connection->pool->queue, job, ending, connection->free_since_ns);
}

static bool is_hopeless(struct pool *pool, const struct job *job, bool is_fatal,
                        struct db_error *error)
{
    if (pool->run->workload->is_hopeless)
        return pool->run->workload->is_hopeless(job, error);
    const char *title = pool->run->settings->catalog->types[job->type]->title;
    if (is_fatal)
        error_wrap(&error->error, "%s failed", title);
    else if (!sqlstate_meaning(error->sqlstate).may_pass &&
             ++pool->failures_in_a_row[job->type] >= HOPELESS_FAILURES)
        error_wrap(&error->error, "%s failed %d times in a row", title, HOPELESS_FAILURES);
    else
        return false;
    return true;
}

static void rest(struct connection *connection)
{
    dispatch(connection->pool);
    fiber_sleep_until(clock_now_ns() + PAUSE_AFTER_FAULT_NS);
    connection->free_since_ns = loop_context_now(connection->pool->loop);
}

static void finish_failed(struct connection *connection, struct job *job, bool is_fatal,
                          struct db_error *error)
{
    struct pool *pool = connection->pool;
    count_error(pool, error);
    job->failure = !strcmp(error->sqlstate, "40001")   ? FAILURE_SERIALIZATION
                   : !strcmp(error->sqlstate, "40P01") ? FAILURE_DEADLOCK
                                                       : FAILURE_OTHER;
    bool stops_run = is_hopeless(pool, job, is_fatal, error);
    finish(connection, job, ATTEMPT_FAILED);
    if (!stops_run)
        return;
    outbox_post_fault(pool->run->outbox, error->error.message);
    rest(connection);
}

static void finish_unknown(struct connection *connection, struct job *job, struct db_error *error)
{
    struct pool *pool = connection->pool;
    job->was_abandoned = error->gave_up;
    if (!error->gave_up) {
        count_error(pool, error);
        if (error->dismissal == DB_NOT_DISMISSED)
            recorder_count_loss(&pool->loop->recorder, job->endpoint, connection->free_since_ns);
        if (pool->run->workload->is_hopeless && pool->run->workload->is_hopeless(job, error))
            outbox_post_fault(pool->run->outbox, error->error.message);
    }
    finish(connection, job, ATTEMPT_UNKNOWN);
    // If our connection is intact, the failure was on another node behind the server. There will be
    // no reconnect with its backoff, so pause here instead.
    if (connection->db && !db_is_broken(connection->db))
        rest(connection);
}

// Records how an attempt ended. Returns false if the connection was lost and the job must run
// again.
static bool finish_job(struct connection *connection, struct job *job, enum attempt_outcome outcome,
                       struct db_error *error)
{
    struct pool *pool = connection->pool;
    connection->job = NULL;
    switch (outcome) {
    case ATTEMPT_COMMITTED:
        pool->failures_in_a_row[job->type] = 0;
        lag_prober_note_commit(pool->loop->lag_prober, job, connection->free_since_ns);
        finish(connection, job, ATTEMPT_COMMITTED);
        break;
    case ATTEMPT_ROLLED_BACK:
        finish(connection, job, ATTEMPT_ROLLED_BACK);
        break;
    case ATTEMPT_FAILED:
    case ATTEMPT_FATAL:
        finish_failed(connection, job, outcome == ATTEMPT_FATAL, error);
        break;
    case ATTEMPT_UNKNOWN:
        finish_unknown(connection, job, error);
        break;
    case ATTEMPT_UNREACHABLE:
        count_error(pool, error);
        job_queue_park(pool->queue, job, connection->free_since_ns);
        break;
    case ATTEMPT_LOST:
    case ATTEMPT_CONFLICT: // reaches here only if the connection broke during the rollback
        if (outcome == ATTEMPT_LOST)
            count_error(pool, error);
        if (sqlstate_meaning(error->sqlstate).read_only)
            dialer_note_refusal(dialer_of(connection), pool->run);
        job->parts_ns[PART_RETRIES] += job->parts_ns[PART_DATABASE];
        return false;
    case ATTEMPT_DEADLINE: // the job stays open, and job_queue_abandon records it
        break;
    }
    return true;
}

static bool try_job(struct connection *connection, struct job *job)
{
    struct db_error error;
    enum attempt_outcome outcome = attempt_until_decided(connection, job, &error);
    connection->is_loss_counted =
        !attempt_completed(outcome) && connection->db && db_breakage(connection->db);
    return finish_job(connection, job, outcome, &error);
}

static enum attempt_outcome attempt_on_replica(struct connection *connection, struct job *job,
                                               struct db_error *error)
{
    struct companion *companion = connection->companion;
    companion->is_in_use = true;
    if (companion->connects_for_each_job)
        companion->db = log_in_for(connection->pool, job, error);
    connection->free_since_ns = loop_context_now(companion->loop);
    job->parts_ns[PART_DATABASE] = 0;
    enum attempt_outcome outcome =
        companion->db ? time_attempt(connection, companion->db, job, error) : ATTEMPT_LOST;
    return companion_release(companion, outcome, error);
}

static bool await_replica(struct companion *companion, struct job *job)
{
    int64_t began_ns = companion->loop->recorder.advanced_ns;
    bool is_up = companion_await(companion);
    job->parts_ns[PART_CONNECTION_WAIT] += loop_context_now(companion->loop) - began_ns;
    return is_up;
}

// Runs a read-only job on the replica. Returns false if the replica is down, so that the job must
// run on the primary instead.
static bool run_on_replica(struct connection *connection, struct job *job)
{
    struct companion *companion = connection->companion;
    job->endpoint = companion->endpoint;
    job->is_on_replica = true;
    while (await_replica(companion, job)) {
        struct db_error error;
        enum attempt_outcome outcome = attempt_on_replica(connection, job, &error);
        bool needs_retry = outcome == ATTEMPT_CONFLICT || outcome == ATTEMPT_LOST;
        if (!needs_retry || job->retries >= MOST_REPLICA_RETRIES)
            return finish_job(connection, job, needs_retry ? ATTEMPT_FAILED : outcome, &error);
        job->parts_ns[PART_RETRIES] += job->parts_ns[PART_DATABASE];
        job->retries++;
    }
    if (fiber_is_cancelled())
        return true;
    companion_service(companion)->diverted += !job->was_diverted;
    job->was_diverted = true;
    return false;
}

static void run_job(struct connection *connection, struct job *job)
{
    struct pool *pool = connection->pool;
    pool->queue_has_moved = true;
    connection->job = job;
    if (connection->companion && catalog_is_for_replicas(pool->run->settings, job->type) &&
        run_on_replica(connection, job))
        return;
    job->endpoint = connection->endpoint;
    job->is_on_replica = false;
    bool is_connected = !pool->connects_for_each_job || connect_for(connection, job);
    while (is_connected && !try_job(connection, job)) {
        if (!pool->run->workload->has_clients) {
            job_queue_put_back(pool->queue, job, connection->free_since_ns);
            break;
        }
        connection->job = job;
        is_connected = reconnect_for(connection, job);
        job->retries += is_connected;
    }
    connection->job = NULL;
    if (pool->connects_for_each_job)
        close_connection(connection);
}

static void wait_for_work(struct connection *connection)
{
    struct pool *pool = connection->pool;
    connection->is_idle = true;
    if (wait_queue_wait(&pool->idle, NO_DEADLINE) == WAIT_OK)
        pool->woken--;
    connection->is_idle = false;
}

static void wait_for_end_of_run(struct pool *pool)
{
    job_queue_retire_connection(pool->queue);
    dispatch(pool);
    if (job_queue_is_finished(pool->queue))
        wait_queue_wake_all(&pool->loop->progress);
    fiber_sleep_until(NO_DEADLINE);
}

static void serve(struct connection *connection)
{
    struct pool *pool = connection->pool;
    uint32_t index = (uint32_t)(connection - pool->connections);
    if (job_queue_is_spent(pool->queue, index) ||
        (pool->has_started && !job_queue_has_inputs(pool->queue, index))) {
        wait_for_end_of_run(pool);
        return;
    }
    if (connection->db && db_is_broken(connection->db)) {
        reconnect(connection);
        return;
    }
    int64_t now_ns = loop_context_now(pool->loop);
    struct job *job = pool->has_started
                          ? job_queue_take(pool->queue, index, connection->free_since_ns, now_ns)
                          : NULL;
    dispatch(pool);
    if (job)
        run_job(connection, job);
    else if (!job_queue_is_spent(pool->queue, index))
        wait_for_work(connection);
}

static void run_connection(void *context)
{
    struct connection *connection = context;
    if (loop_context_open(connection->pool->loop, connection->endpoint,
                          !connection->pool->connects_for_each_job, &connection->db)) {
        wait_for_work(connection);
        while (!fiber_is_cancelled())
            serve(connection);
    }
    db_hand_over_abandoned(connection->db, connection->pool->run->abandoned);
    if (connection->pool->has_started && connection->pool->run->accounts) // the audit reuses it
        db_idle_keep(connection->db, connection->pool->run->database, connection->endpoint);
    else
        db_close(connection->db);
    connection->db = NULL;
}

struct pool *pool_new(struct loop_context *loop, const struct pool_layout *layout)
{
    const struct agent_run *run = loop->run;
    struct pool *pool =
        memory_new(1, sizeof *pool + layout->connections * sizeof(struct connection));
    pool->loop = loop;
    pool->run = run;
    pool->queue = job_queue_new(run, layout, &loop->recorder);
    pool->alarm = (struct alarm){.ring = collect_due_work, .context = pool};
    pool->alarm_ns = INT64_MAX;
    pool->connection_count = layout->connections;
    pool->connects_for_each_job = run->database && run->workload->connects_for_each_job &&
                                  run->workload->connects_for_each_job(run->settings);

    loop->unopened += layout->connections;
    for (uint32_t index = 0; index < layout->connections; index++) {
        pool->connections[index] = (struct connection){
            .pool = pool,
            .endpoint = layout_endpoint(&run->layout, run->settings, layout, index),
        };
        if (run->layout.replicas > 0 && catalog_uses_replicas(run->settings))
            pool->connections[index].companion = companion_new(
                loop, layout_replica(&run->layout, layout, index), pool->connects_for_each_job);
        fiber_group_start(&loop->fibers, run_connection, &pool->connections[index]);
    }
    return pool;
}

void pool_free(struct pool *pool)
{
    for (uint32_t index = 0; index < pool->connection_count; index++)
        free(pool->connections[index].companion);
    job_queue_free(pool->queue);
    free(pool);
}

struct job_queue *pool_queue(const struct pool *pool)
{
    return pool->queue;
}

void pool_start(struct pool *pool)
{
    pool->has_started = pool->is_running = true;
    dispatch(pool);
}

static void examine_slow_connection(struct pool *pool)
{
    struct recorder *recorder = &pool->loop->recorder;
    for (uint32_t tries = 0; tries < MIN(pool->connection_count, MOST_EXAMINED); tries++) {
        const struct connection *connection = &pool->connections[pool->next_to_examine];
        pool->next_to_examine = (pool->next_to_examine + 1) % pool->connection_count;
        if (!connection->job || !connection->db || connection->is_sleeping ||
            recorder->advanced_ns - connection->free_since_ns < 2 * RETRANSMISSION_NS)
            continue;
        if (db_is_unacknowledged(connection->db))
            recorder_count_unacknowledged(recorder, connection->endpoint);
        return;
    }
}

void pool_tend(struct pool *pool)
{
    struct recorder *recorder = &pool->loop->recorder;
    examine_slow_connection(pool);
    // An endpoint counts as waited for if a write is waiting on it. If the queue is stuck, any busy
    // connection counts too, because writes may be queued behind it.
    bool is_stuck = !pool->queue_has_moved && job_queue_waiting(pool->queue) > 0;
    pool->queue_has_moved = false;
    recorder->cut_off_endpoints |= job_queue_cut_off_endpoints(pool->queue);
    bool has_news = pool->unattended_events != watch_unattended_events(), has_broken_idle = false;
    pool->unattended_events = watch_unattended_events();
    for (uint32_t index = 0; index < pool->connection_count; index++) {
        const struct connection *connection = &pool->connections[index];
        uint64_t bit = UINT64_C(1) << connection->endpoint;
        const struct job *job = connection->is_sleeping ? NULL : connection->job;
        if (connection->companion)
            companion_tend(connection->companion, job && job->is_on_replica);
        bool is_awaited = job ? !job->is_on_replica : connection->is_down;
        if (is_awaited && (is_stuck || (job && recorder_shows_service(recorder, job->type))))
            recorder->waiting_endpoints |= bit;
        if (connection->is_down)
            recorder->dialing_endpoints |= bit;
        has_broken_idle |=
            has_news && connection->is_idle && connection->db && db_is_broken(connection->db);
    }
    if (has_broken_idle) {
        while (wait_queue_wake_one(&pool->idle))
            pool->woken++;
    }
    dispatch(pool);
}

void pool_stop(struct pool *pool)
{
    pool->is_running = false;
    alarm_clear(&pool->alarm);
}
