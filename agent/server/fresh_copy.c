#include "agent/server/fresh_copy.h"

#include "agent/db/citus.h"
#include "agent/db/hash.h"
#include "agent/db/rows.h"
#include "agent/db/user_sql.h"
#include "agent/runtime/fiber.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "fresh_copy.sql.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#define POLL_NS (50 * NS_PER_MS)
#define LEAVE_PATIENCE_NS (5 * NS_PER_S) // CREATE DATABASE waits this long for sessions
#define LOGIN_NS (120 * NS_PER_S)
#define MAINTENANCE_LOGIN_NS (5 * NS_PER_S)
#define REPLICA_ANSWER_NS (30 * NS_PER_S)
#define REPLAY_PATIENCE_NS (3600 * NS_PER_S)
#define NO_SUCH_DATABASE "3D000"
#define OTHER_WAY "or leave out --fresh-copy and restore the data with `before`"

enum {
    MAX_NAME_BYTES = 63
};

struct fresh_copy {
    struct db_task *task;
    const Pb__ManageCopy *request;
    Pb__Database original; // the original database, without any variant's session settings
    const char *original_name;
    const char *name;
    // The copy's temporary name, and the application_name of the session that creates it.
    const char *draft_name;
    const char *mark;
};

static bool pause_before(int64_t deadline_ns)
{
    int64_t wake_ns = clock_now_ns() + POLL_NS;
    return wake_ns < deadline_ns && fiber_sleep_until(wake_ns) == WAIT_OK;
}

static bool connect_to(struct fresh_copy *copy, const Pb__Database *database, int64_t deadline_ns)
{
    struct db_task *task = copy->task;
    task->db = db_connect(database, 0, MIN(deadline_ns, task->deadline_ns), &task->failure);
    return task->db != NULL;
}

// Connects to a maintenance database if possible. The original database is tried last, because
// nobody can log in to it while it is being copied.
static bool connect_elsewhere(struct fresh_copy *copy)
{
    static char *const names[] = {"postgres", "template1"};
    Pb__Database other = copy->original;
    other.schema = "pg_catalog";
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        other.database_name = names[i];
        if (connect_to(copy, &other, clock_now_ns() + MAINTENANCE_LOGIN_NS))
            return true;
    }
    return connect_to(copy, &copy->original, NO_DEADLINE);
}

static bool check_server_and_role(struct fresh_copy *copy)
{
    struct db_task *task = copy->task;
    enum citus_role citus;
    if (!citus_read_role(task, &citus))
        return false;
    if (citus != CITUS_ABSENT)
        return db_task_refuse(task,
                              "a copy of a Citus database would share the shards on the "
                              "workers; leave out --fresh-copy and restore the data with `before`");
    const struct db_rows *rows = db_task_query(task, FRESH_COPY_SQL_ORIGINAL, DB_NO_VALUES);
    if (!rows)
        return false;
    copy->original_name = arena_text(&task->arena, db_get_text(rows, 0, 0));
    const char *role = db_get_text(rows, 0, 6), *database = db_get_text(rows, 0, 7);
    if (db_get_int(rows, 0, 1) != db_announced_pid(task->db))
        return db_task_refuse(task,
                              "%s is a pooler, which keeps sessions on the original and may "
                              "not know the copy; name the server itself in --db, " OTHER_WAY,
                              db_address(task->db));
    if (db_get_bool(rows, 0, 2))
        return db_task_refuse(task, "%s is a standby; name the primary in --db",
                              db_address(task->db));
    if (!db_get_bool(rows, 0, 3))
        return db_task_refuse(task,
                              "the role may not create databases; have a superuser run "
                              "ALTER ROLE %s CREATEDB, " OTHER_WAY,
                              role);
    if (!db_get_bool(rows, 0, 4))
        return db_task_refuse(task,
                              "only its owner may copy a database that is no template; connect as "
                              "the owner, or have the owner run ALTER DATABASE %s IS_TEMPLATE true",
                              database);
    if (!db_get_bool(rows, 0, 5))
        return db_task_refuse(task,
                              "the role may not run CHECKPOINT, without which a run would pay "
                              "for writing its copy; connect as a superuser or, from PostgreSQL "
                              "15, have one run GRANT pg_checkpoint TO %s",
                              role);
    return true;
}

static bool check_settings_can_follow(struct db_task *task)
{
    const struct db_rows *rows =
        db_task_query(task, FRESH_COPY_SQL_PRIVILEGED_SETTINGS, DB_NO_VALUES);
    if (!rows)
        return false;
    size_t count = db_row_count(rows);
    const char **names = arena_new(&task->arena, count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = arena_text(&task->arena, db_get_text(rows, i, 0));
    for (size_t i = 0; i < count; i++) {
        rows = db_task_query(task, FRESH_COPY_SQL_MAY_SET, DB_VALUES(db_text(names[i])));
        if (!rows)
            return false;
        if (!db_get_bool(rows, 0, 0))
            return db_task_refuse(task,
                                  "the database has its own %s, which this role may not give "
                                  "to a copy; connect as a superuser, or have one run GRANT SET ON "
                                  "PARAMETER %s TO %s",
                                  names[i], names[i], db_get_text(rows, 0, 1));
    }
    return true;
}

static bool check_name_is_free(struct fresh_copy *copy)
{
    const struct db_rows *rows = db_task_query(copy->task, FRESH_COPY_SQL_IS_MARKED,
                                               DB_VALUES(db_text(copy->name), db_text(copy->mark)));
    return rows && (db_row_count(rows) == 0 || db_get_bool(rows, 0, 0) ||
                    db_task_refuse(copy->task,
                                   "there is a database %s that this study did not "
                                   "make, and it is left alone; rename it, or drop it yourself",
                                   copy->name));
}

static bool check_no_other_sessions(struct fresh_copy *copy)
{
    int64_t deadline_ns = clock_now_ns() + LEAVE_PATIENCE_NS;
    const struct db_rows *rows;
    do {
        rows = db_task_query(copy->task, FRESH_COPY_SQL_OTHER_SESSIONS, DB_NO_VALUES);
        if (!rows || db_get_int(rows, 0, 0) == 0)
            return rows;
    } while (pause_before(deadline_ns));
    uint64_t count = (uint64_t)db_get_int(rows, 0, 0);
    return db_task_refuse(
        copy->task,
        "PostgreSQL copies only a database that nobody else uses, and %s has %" PRIu64
        " other session%s: %s; close %s, " OTHER_WAY,
        copy->original_name, count, text_plural(count), db_get_text(rows, 0, 1),
        count == 1 ? "it" : "them");
}

// Tests our session on the primary. A STOP request terminates that session, which is how a long
// wait learns that it should end.
static bool is_still_wanted(struct db_task *task)
{
    return db_task_script(task, "SELECT 1");
}

static bool await_replay(struct db_task *task, struct db *replica, const char *position,
                         int64_t deadline_ns)
{
    do {
        const struct db_rows *rows =
            db_query(replica, FRESH_COPY_SQL_HAS_REPLAYED, DB_VALUES(db_text(position)),
                     MIN(clock_now_ns() + REPLICA_ANSWER_NS, task->deadline_ns), &task->failure);
        if (!rows)
            return error_wrap(
                &task->failure.error,
                "check the replica %s, which does not tell whether it has replayed the copy",
                db_address(replica));
        if (!db_get_bool(rows, 0, 0))
            return db_task_refuse(task,
                                  "%s is no physical standby, so it would not get the copy; "
                                  "leave out --replica, " OTHER_WAY,
                                  db_address(replica));
        if (db_get_bool(rows, 0, 1))
            return true;
        if (!is_still_wanted(task))
            return false;
    } while (pause_before(deadline_ns));
    return db_task_refuse(
        task, "%s has not replayed the copy within %s; check that it follows the primary",
        db_address(replica), text_duration(REPLAY_PATIENCE_NS).text);
}

// Waits until a replica has replayed the creation of the copy. If its recovery cancels our login or
// query, we retry the wait instead of failing, which would make the whole copy again.
static bool await_replica(struct fresh_copy *copy, size_t endpoint, const char *position)
{
    struct db_task *task = copy->task;
    int64_t deadline_ns = MIN(clock_now_ns() + REPLAY_PATIENCE_NS, task->deadline_ns);
    do {
        struct db *replica =
            db_connect(&copy->original, endpoint, MIN(clock_now_ns() + LOGIN_NS, task->deadline_ns),
                       &task->failure);
        bool has_replayed = replica && await_replay(task, replica, position, deadline_ns);
        db_close(replica);
        if (has_replayed || !db_met_conflict(&task->failure))
            return has_replayed;
    } while (pause_before(deadline_ns) && is_still_wanted(task));
    return db_met_conflict(&task->failure) &&
           db_task_refuse(task,
                          "a replica's recovery cancelled the wait for the copy until its time ran "
                          "out; raise its max_standby_streaming_delay");
}

static bool await_replicas(struct fresh_copy *copy, const char *position)
{
    bool is_well = true;
    for (size_t i = 0; is_well && i < copy->original.n_replicas; i++)
        is_well = await_replica(copy, copy->original.n_endpoints + i, position);
    return is_well;
}

// Terminates any session that is still creating the copy. CREATE DATABASE keeps running after its
// client has died.
static bool stop_makers(struct fresh_copy *copy)
{
    do {
        const struct db_rows *rows = db_task_query(copy->task, FRESH_COPY_SQL_STOP_MAKERS,
                                                   DB_VALUES(db_text(copy->draft_name)));
        if (!rows || db_get_int(rows, 0, 0) == 0)
            return rows;
    } while (pause_before(copy->task->deadline_ns));
    return db_task_refuse(copy->task,
                          "the session %s, which makes a copy, does not end; try again later",
                          copy->draft_name);
}

// Checks in advance that we will be allowed to log in to the copy, since pg_hba.conf and password
// files match on the database's name. The server authenticates before it looks for the database, so
// "no such database" means that the login is allowed.
static bool check_login_to_copy(struct fresh_copy *copy)
{
    struct db_task *task = copy->task;
    Pb__Database future = copy->original;
    future.database_name = (char *)copy->name;
    future.must_write = false;
    for (size_t i = 0; i < future.n_endpoints + future.n_replicas; i++) {
        struct db *db = db_log_in(&future, i, NULL, task->deadline_ns, &task->failure);
        bool is_let_in = db || strcmp(task->failure.sqlstate, NO_SUCH_DATABASE) == 0;
        db_close(db);
        if (!is_let_in)
            return error_wrap(&task->failure.error, "pg_hba.conf and any password file must allow "
                                                    "for the copy's name, as `all` and * do");
    }
    return true;
}

static bool check_copy(struct fresh_copy *copy)
{
    return check_server_and_role(copy) && check_settings_can_follow(copy->task) &&
           check_name_is_free(copy) && await_replicas(copy, "0/0") && check_no_other_sessions(copy);
}

static bool prepare_session(struct db_task *task)
{
    const struct db_rows *rows = db_task_query(task, FRESH_COPY_SQL_ORIGINAL, DB_NO_VALUES);
    if (!rows || db_get_int(rows, 0, 1) != db_announced_pid(task->db))
        return rows; // behind a pooler the session is shared, so do not change its settings
    return db_task_lift_timeouts(task) &&
           db_task_script(task, "SET default_transaction_read_only = off");
}

// Drops a database. WITH (FORCE) fails if the role may not terminate one of the sessions, such as
// autovacuum's, so a plain DROP is tried after that.
static bool drop_database(struct db_task *task, const char *name)
{
    const char *sql =
        arena_format(&task->arena, "DROP DATABASE IF EXISTS %s", db_task_quote(task, name));
    return db_task_script(task, arena_format(&task->arena, "%s WITH (FORCE)", sql)) ||
           (!db_is_broken(task->db) && db_task_script(task, sql));
}

static bool drop_copy(struct fresh_copy *copy)
{
    struct db_task *task = copy->task;
    if (!stop_makers(copy) || !drop_database(task, copy->draft_name))
        return false;
    const struct db_rows *rows = db_task_query(task, FRESH_COPY_SQL_IS_MARKED,
                                               DB_VALUES(db_text(copy->name), db_text(copy->mark)));
    return rows &&
           (db_row_count(rows) == 0 || !db_get_bool(rows, 0, 0) || drop_database(task, copy->name));
}

// Sets the session's application_name to the draft's name, by which a STOP request finds the
// session.
static bool announce_session(struct fresh_copy *copy)
{
    if (!db_task_query(
            copy->task, FRESH_COPY_SQL_ANNOUNCE,
            DB_VALUES(db_text(copy->draft_name), db_text(copy->name), db_text(copy->mark))))
        return false;
    // On servers that support this setting, the copying stops if this agent dies.
    db_task_script(copy->task, "SET client_connection_check_interval = '1s'");
    return true;
}

static bool run_prepare_sql(struct fresh_copy *copy)
{
    struct db_task *task = copy->task;
    for (size_t i = 0; i < copy->request->n_prepare_sql; i++) {
        const char *sql = copy->request->prepare_sql[i];
        if (!db_task_script(task, sql))
            return error_wrap(&task->failure.error, "prepare-sql \"%.60s\"",
                              text_hide_passwords(arena_text(&task->arena, sql)));
    }
    return !db_is_in_block(task->db) ||
           db_task_refuse(task, "prepare-sql leaves a transaction open, whose work would be lost; "
                                "end it with COMMIT");
}

static bool prepare_copy(struct fresh_copy *copy)
{
    if (copy->request->n_prepare_sql == 0)
        return true;
    struct db_task *task = copy->task;
    struct db *on_original = task->db;
    Pb__Database target = copy->original;
    target.database_name = (char *)copy->name;
    bool is_prepared = connect_to(copy, &target, clock_now_ns() + LOGIN_NS) &&
                       prepare_session(task) && announce_session(copy) && run_prepare_sql(copy);
    db_close(task->db);
    task->db = on_original;
    return is_prepared;
}

// Makes the copy. It runs in a session on the original database, because CREATE DATABASE objects
// only to other sessions on its template, not to its own.
static bool make_copy(struct fresh_copy *copy)
{
    struct db_task *task = copy->task;
    if (!check_copy(copy) || !prepare_session(task) || !drop_copy(copy) || !announce_session(copy))
        return false;
    const char *create = arena_format(&task->arena, "CREATE DATABASE %s TEMPLATE %s",
                                      copy->draft_name, db_task_quote(task, copy->original_name));
    if (!db_task_script(task, create) || !db_task_script(task, FRESH_COPY_SQL_FINISH) ||
        !prepare_copy(copy) || !db_task_script(task, "CHECKPOINT"))
        return false;
    const struct db_rows *rows = db_task_query(task, FRESH_COPY_SQL_WAL_POSITION, DB_NO_VALUES);
    return rows && await_replicas(copy, arena_text(&task->arena, db_get_text(rows, 0, 0)));
}

static bool act(struct fresh_copy *copy, Pb__ManageCopy__Action action)
{
    if (action == PB__MANAGE_COPY__ACTION__STOP)
        return connect_elsewhere(copy) && stop_makers(copy);
    if (action == PB__MANAGE_COPY__ACTION__DROP)
        return connect_elsewhere(copy) && prepare_session(copy->task) && drop_copy(copy);
    if (!connect_to(copy, &copy->original, clock_now_ns() + LOGIN_NS))
        return false;
    return (action == PB__MANAGE_COPY__ACTION__MAKE
                ? make_copy(copy)
                : check_copy(copy) && check_login_to_copy(copy)) ||
           error_wrap(&copy->task->failure.error, "--fresh-copy");
}

bool fresh_copy_manage(struct db_task *task, const Pb__Database *original,
                       const Pb__ManageCopy *request)
{
    if (!*request->name || strlen(request->name) > MAX_NAME_BYTES || !*request->token)
        return db_task_refuse(task, "a copy needs a token, and a name of 1 to %d bytes",
                              MAX_NAME_BYTES);
    struct fresh_copy copy = {
        .task = task,
        .original = *original,
        .request = request,
        .name = request->name,
        .draft_name = arena_format(&task->arena, "orderstorm_draft_%016" PRIx64,
                                   hash_text(hash_text(1, request->token), request->name)),
        .mark = arena_format(&task->arena, "A copy made by orderstorm study %s", request->token),
    };
    copy.original.n_session_settings = 0;
    bool is_done = act(&copy, request->action);
    text_make_printable(task->failure.error.message, false);
    db_close(task->db);
    task->db = NULL;
    return is_done;
}
