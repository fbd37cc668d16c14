#include "agent/engine/lag_prober.h"

#include "agent/db/replica.h"
#include "agent/engine/wal_position.h"
#include "common/measure/catalog.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define FLEET_SAMPLES_PER_S 50.0
#define FLEET_TRIAL_LOGINS 16.0
#define TRIAL_LOGINS_NS (1500 * NS_PER_MS)
#define OPENING_WAIT_NS (3 * NS_PER_S)
#define ANSWER_TIMEOUT_NS (20 * NS_PER_S)
#define RETRY_PAUSE_NS (250 * NS_PER_MS)
#define LATEST_POSITION_NS NS_PER_S // how soon after a commit its position must be read
#define LAST_COMMIT_WAIT_NS (3 * NS_PER_S)

enum {
    // There is room for this many seconds of samples; beyond that, samples are merged.
    UNTHINNED_S = 10,
    LEAST_CAPACITY = 32,
};

// One of the prober's connections, and the state of the fiber that sends queries on it.
struct lag_line {
    struct lag_prober *prober;
    uint32_t endpoint;
    struct db *db;
    struct server_identity server; // for a replica, the server that `db` most recently reached
    struct wait_queue has_work;
    struct error problem; // the latest error in the current second
};

struct followed_replica {
    struct lag_line line;
    struct unseen_commits unseen;
    // Copies of the commits being queried, because `unseen` may change while the query runs.
    struct sampled_commit *looked_for;
    bool is_idle;
    int64_t replayed; // the WAL position that the replica had replayed at the latest query
    // The value of `replayed` just before the primary's position was last read.
    int64_t replayed_before_reading;
    Pb__ReplicaFlaw flaw;
    bool is_dropped;
};

struct lag_prober {
    struct loop_context *loop;
    const struct agent_run *run;
    struct commit_sampler sampler;
    uint32_t trial_logins;
    uint64_t sampled;
    int64_t last_sampled_ns;
    uint32_t unopened;
    struct wait_queue opened;
    bool goes_by_wal;
    struct lag_line primary; // used only if `goes_by_wal` is true
    bool may_commit_lazily;  // the workload or a function may turn synchronous_commit off
    int64_t timeline;
    size_t replica_count;
    struct followed_replica replicas[];
};

static struct replica_lags *lags_of(const struct lag_prober *prober)
{
    return &prober->loop->recorder.interval->replica_lags;
}

static int64_t answer_deadline_ns(void)
{
    return clock_now_ns() + ANSWER_TIMEOUT_NS;
}

static bool require_replica(struct lag_line *line, struct db_error *error)
{
    if (db_require_replica(line->db, line->prober->run->database, &line->server,
                           answer_deadline_ns(), error))
        return true;
    db_close(line->db);
    line->db = NULL;
    return false;
}

static bool connect_line(struct lag_line *line, struct db_error *error)
{
    if (line->db && !db_is_broken(line->db))
        return true;
    db_close(line->db);
    line->db = db_connect(line->prober->run->database, line->endpoint, answer_deadline_ns(), error);
    if (!line->db || line != &line->prober->primary)
        return line->db && require_replica(line, error);
    const struct agent_run *run = line->prober->run;
    line->prober->may_commit_lazily =
        (run->workload->may_commit_lazily && run->workload->may_commit_lazily(run->settings)) ||
        wal_functions_may_commit_lazily(line->db, answer_deadline_ns());
    return true;
}

// Logs in several times, to detect a load balancer with more than one server behind the replica's
// address. The run's own few connections might all happen to reach the same server.
static void try_logins(struct followed_replica *replica)
{
    const struct lag_prober *prober = replica->line.prober;
    int64_t deadline_ns = clock_now_ns() + TRIAL_LOGINS_NS, first_unix_us = 0;
    for (uint32_t i = 0; i < prober->trial_logins && clock_now_ns() < deadline_ns; i++) {
        struct db_error ignored;
        struct server_identity server;
        struct db *db =
            db_log_in(prober->run->database, replica->line.endpoint, NULL, deadline_ns, &ignored);
        if (db && db_require_replica(db, prober->run->database, &server, deadline_ns, &ignored)) {
            if (first_unix_us && first_unix_us != server.started_unix_us)
                replica->flaw = PB__REPLICA_FLAW__SEVERAL_SERVERS;
            first_unix_us = first_unix_us ? first_unix_us : server.started_unix_us;
        }
        db_close(db);
    }
}

// Connects before the run starts, so that the time of the login is not measured as replication lag.
static void open_line(struct lag_line *line)
{
    struct db_error ignored;
    connect_line(line, &ignored);
    if (--line->prober->unopened == 0)
        wait_queue_wake_all(&line->prober->opened);
}

static void rest_after_failure(struct lag_line *line, const struct db_error *error)
{
    if (fiber_is_cancelled())
        return;
    bool is_conflict = db_met_conflict(error); // a query that recovery cancelled is just retried
    if (!is_conflict)
        line->problem = error->error;
    fiber_sleep_until(clock_now_ns() + (is_conflict ? 0 : RETRY_PAUSE_NS));
}

static size_t copy_marked_commits(struct followed_replica *replica)
{
    size_t count = 0;
    while (count < replica->unseen.count && replica->unseen.commits[count].is_marked)
        count++;
    memcpy(replica->looked_for, replica->unseen.commits, count * sizeof *replica->looked_for);
    return count;
}

static bool drop_replica(struct followed_replica *replica, const char *reason)
{
    replica->unseen.count = 0;
    replica->is_dropped = true;
    error_set(&replica->line.problem, "%s", reason);
    return true;
}

// Queries the replica for the unseen commits, and records those that it shows. The same round trip
// asks which server is answering, because a pooler may switch servers under an open connection.
static bool look(struct followed_replica *replica, struct db_error *error)
{
    struct lag_line *line = &replica->line;
    struct lag_prober *prober = line->prober;
    if (!connect_line(line, error))
        return false;
    if (prober->goes_by_wal && !line->server.is_standby)
        return drop_replica(replica, "it is not a physical standby, and scripts' commits can be "
                                     "followed only by their positions in the WAL");
    size_t count = copy_marked_commits(replica);
    size_t question = db_send_identity(line->db);
    int64_t replayed = 0;
    if (prober->goes_by_wal
            ? !wal_look_for_commits(line->db, replica->looked_for, count, &replayed,
                                    answer_deadline_ns(), error)
            : !prober->run->workload->look_for_commits(line->db, replica->looked_for, count,
                                                       answer_deadline_ns(), error))
        return false;
    int64_t now_ns = loop_context_now(prober->loop);
    struct server_identity server = db_get_identity(line->db, question);
    bool is_same = server.started_unix_us == line->server.started_unix_us;
    if (!server.is_standby && !is_same)
        return require_replica(line, error); // a different server answered, so ignore the answer
    if (!server.is_standby && line->server.is_standby) {
        unseen_commits_give_up(&replica->unseen, now_ns, lags_of(prober));
        return drop_replica(replica, "it stopped being a standby");
    }
    line->server = server;
    replica->replayed = replayed;
    replica_lags_note_server(lags_of(prober), replica->unseen.replica, server.started_unix_us);
    unseen_commits_mark_seen(&replica->unseen, replica->looked_for, count, now_ns, lags_of(prober));
    return true;
}

static void follow_replica(void *context)
{
    struct followed_replica *replica = context;
    struct loop_context *loop = replica->line.prober->loop;
    try_logins(replica);
    open_line(&replica->line);
    while (!fiber_is_cancelled() && !replica->is_dropped) {
        struct db_error error;
        if (replica->unseen.count == 0 || !replica->unseen.commits[0].is_marked) {
            replica->is_idle = true;
            wait_queue_wait(&replica->line.has_work, NO_DEADLINE);
            replica->is_idle = false;
        } else if (!look(replica, &error)) {
            rest_after_failure(&replica->line, &error);
        } else if (replica->unseen.count > 0) {
            int64_t pause_ns = unseen_commits_pause_ns(&replica->unseen, loop_context_now(loop));
            fiber_sleep_until(clock_now_ns() + pause_ns);
        }
    }
    db_close(replica->line.db);
}

static int64_t next_reading_ns(const struct lag_prober *prober)
{
    int64_t due_ns = INT64_MAX;
    for (size_t index = 0; index < prober->replica_count; index++) {
        const struct unseen_commits *unseen = &prober->replicas[index].unseen;
        for (size_t i = 0; i < unseen->count; i++)
            due_ns = MIN(due_ns, wal_reading_due_ns(&unseen->commits[i]));
    }
    return due_ns;
}

// Drops the commits older than `older_than_ns` whose WAL position has not been read yet. If their
// position were read now, the primary's delay in answering would be measured as the replicas' lag.
static void give_up_unmarked(struct lag_prober *prober, int64_t older_than_ns)
{
    int64_t before_ns = loop_context_now(prober->loop) - older_than_ns;
    for (size_t index = 0; index < prober->replica_count; index++)
        unseen_commits_give_up_unmarked(&prober->replicas[index].unseen, before_ns,
                                        lags_of(prober));
}

static bool read_position(struct lag_prober *prober, struct db_error *error)
{
    if (!connect_line(&prober->primary, error))
        return false;
    struct wal_reading reading = {.asked_ns = loop_context_now(prober->loop)};
    for (size_t index = 0; index < prober->replica_count; index++)
        prober->replicas[index].replayed_before_reading = prober->replicas[index].replayed;
    if (!wal_read_primary(prober->primary.db, &reading, answer_deadline_ns(), error))
        return false;
    reading.commits_lazily |= prober->may_commit_lazily;
    // A new timeline means a failover, after which the same WAL positions hold different commits.
    bool has_moved = prober->timeline != 0 && prober->timeline != reading.timeline;
    if (has_moved)
        lag_prober_give_up(prober, loop_context_now(prober->loop));
    prober->timeline = reading.timeline;
    give_up_unmarked(prober, LATEST_POSITION_NS);
    for (size_t index = 0; index < prober->replica_count; index++) {
        struct followed_replica *replica = &prober->replicas[index];
        // A primary sends only WAL that it has flushed. So a replica that has replayed further than
        // that is following some other server.
        if (has_moved)
            replica->replayed = 0;
        else if (replica->replayed_before_reading > reading.flushed)
            replica->flaw = PB__REPLICA_FLAW__OTHER_HISTORY;
        for (size_t i = 0; i < replica->unseen.count; i++)
            wal_mark_commit(&replica->unseen.commits[i], &reading);
        wait_queue_wake_all(&replica->line.has_work);
    }
    return true;
}

static void follow_primary(void *context)
{
    struct lag_prober *prober = context;
    open_line(&prober->primary);
    while (!fiber_is_cancelled()) {
        struct db_error error;
        int64_t due_ns = next_reading_ns(prober);
        if (due_ns == INT64_MAX) {
            wait_queue_wait(&prober->primary.has_work, NO_DEADLINE);
        } else if (prober->loop->start_clock_ns + due_ns > clock_now_ns()) {
            wait_queue_wait(&prober->primary.has_work, prober->loop->start_clock_ns + due_ns);
        } else if (!read_position(prober, &error)) {
            error_wrap(&error.error, "on the primary");
            rest_after_failure(&prober->primary, &error);
            if (!fiber_is_cancelled())
                give_up_unmarked(prober, 0);
        }
    }
    db_close(prober->primary.db);
}

struct lag_prober *lag_prober_new(struct loop_context *loop)
{
    const struct agent_run *run = loop->run;
    size_t count = run->database && !run->settings->read_only ? run->database->n_replicas : 0;
    if (count == 0)
        return NULL;
    struct lag_prober *prober = memory_new(1, sizeof *prober + count * sizeof *prober->replicas);
    prober->loop = loop;
    prober->run = run;
    prober->replica_count = count;
    prober->goes_by_wal = !run->workload->mark_commit;
    prober->unopened = (uint32_t)count + prober->goes_by_wal;
    prober->sampler.random = (struct random){random_unpredictable()};
    double share = (double)share_units(run->share) / run->settings->units / run->layout.loops;
    prober->sampler.samples_per_s = FLEET_SAMPLES_PER_S * share;
    prober->trial_logins = (uint32_t)lround(FLEET_TRIAL_LOGINS * share);
    size_t capacity = MAX((size_t)(prober->sampler.samples_per_s * UNTHINNED_S), LEAST_CAPACITY);

    for (uint32_t index = 0; index < count; index++) {
        struct followed_replica *replica = &prober->replicas[index];
        replica->line.prober = prober;
        replica->line.endpoint = (uint32_t)run->database->n_endpoints + index;
        replica->looked_for = memory_new(capacity, sizeof *replica->looked_for);
        replica->unseen = (struct unseen_commits){
            .replica = index,
            .random = {random_next(&prober->sampler.random)},
            .capacity = capacity,
            .commits = memory_new(capacity, sizeof *replica->unseen.commits),
        };
        fiber_group_start(&loop->fibers, follow_replica, replica);
    }
    prober->primary.prober = prober;
    if (prober->goes_by_wal)
        fiber_group_start(&loop->fibers, follow_primary, prober);
    wait_queue_wait(&prober->opened, clock_now_ns() + OPENING_WAIT_NS);
    return prober;
}

void lag_prober_free(struct lag_prober *prober)
{
    for (size_t index = 0; prober && index < prober->replica_count; index++) {
        free(prober->replicas[index].looked_for);
        free(prober->replicas[index].unseen.commits);
    }
    free(prober);
}

void lag_prober_note_commit(struct lag_prober *prober, const struct job *job, int64_t now_ns)
{
    if (!prober || !prober->run->settings->catalog->types[job->type]->writes)
        return;
    struct sampled_commit commit = {.committed_ns = now_ns, .is_marked = !prober->goes_by_wal};
    if (commit.is_marked && !prober->run->workload->mark_commit(job, &commit))
        return;
    commit.commits = commit_sampler_draw(&prober->sampler, now_ns);
    if (commit.commits == 0)
        return;
    commit.number = prober->sampled++;
    prober->last_sampled_ns = now_ns;
    for (size_t index = 0; index < prober->replica_count; index++) {
        struct followed_replica *replica = &prober->replicas[index];
        if (!replica->is_dropped)
            unseen_commits_add(&replica->unseen, &commit);
        wait_queue_wake_all(&replica->line.has_work);
    }
    wait_queue_wake_all(&prober->primary.has_work);
}

void lag_prober_end_second(struct lag_prober *prober)
{
    if (!prober)
        return;
    int64_t end_ns = recorder_second_end_ns(&prober->loop->recorder);
    for (uint32_t index = 0; index < prober->replica_count; index++) {
        struct followed_replica *replica = &prober->replicas[index];
        const struct unseen_commits *unseen = &replica->unseen;
        char *problem = replica->line.problem.message;
        lags_of(prober)->flaws[index] = replica->flaw;
        if (replica->is_idle && replica->line.db && !db_is_broken(replica->line.db))
            replica_lags_note_server(lags_of(prober), index, replica->line.server.started_unix_us);
        int64_t age_ns = unseen->count > 0 ? end_ns - unseen->commits[0].committed_ns : 0;
        replica_lags_note(lags_of(prober), index, (uint64_t)(age_ns / NS_PER_US),
                          problem[0] ? problem : prober->primary.problem.message);
        problem[0] = '\0';
    }
    prober->primary.problem.message[0] = '\0';
}

bool lag_prober_is_done(const struct lag_prober *prober, int64_t now_ns)
{
    for (size_t index = 0; prober && index < prober->replica_count; index++) {
        if (prober->replicas[index].unseen.count > 0)
            return now_ns - prober->last_sampled_ns >= LAST_COMMIT_WAIT_NS;
    }
    return true;
}

void lag_prober_give_up(struct lag_prober *prober, int64_t now_ns)
{
    for (size_t index = 0; prober && index < prober->replica_count; index++)
        unseen_commits_give_up(&prober->replicas[index].unseen, now_ns, lags_of(prober));
}
