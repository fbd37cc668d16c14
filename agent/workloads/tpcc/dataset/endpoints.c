// Checks whether two endpoints lead to the same database, by comparing the data that they serve.
// Server identifiers cannot decide that: each node of a cluster has its own, and a copy of a server
// has the same one as the original.
#include "agent/db/rows.h"
#include "agent/workloads/tpcc/dataset/dataset.h"
#include "common/base/sqlstate.h"

#include "agent/db/endpoint.h"
#include "common/base/clock.h"
#include "endpoints.sql.h"

#include <string.h>
#include <sys/param.h>

#define LOCK_TIMEOUT_NS (3 * NS_PER_S)

// Returns those columns of a warehouse that no transaction changes, as text in the task's arena.
// The text is empty if the warehouse or the table does not exist.
static const char *read_fixed_columns(struct db_task *task, struct db *db, uint32_t w_id)
{
    const struct db_rows *rows = db_query(db, ENDPOINTS_SQL_FIXED_COLUMNS, DB_VALUES(db_int4(w_id)),
                                          task->deadline_ns, &task->failure);
    if (!rows)
        return strcmp(task->failure.sqlstate, SQLSTATE_UNDEFINED_TABLE) == 0 ? "" : NULL;
    return db_row_count(rows) > 0 ? arena_text(&task->arena, db_get_text(rows, 0, 0)) : "";
}

// Tries to lock the warehouse's row, and leaves the transaction open so that the lock is held.
static bool lock_row(const struct db_task *task, struct db *db, const char *sql, uint32_t w_id)
{
    int64_t deadline_ns = MIN(task->deadline_ns, clock_now_ns() + LOCK_TIMEOUT_NS);
    struct db_error ignored;
    if (!db_script(db, "BEGIN ISOLATION LEVEL READ COMMITTED", deadline_ns, &ignored))
        return false;
    const struct db_rows *rows = db_query(db, sql, DB_VALUES(db_int4(w_id)), deadline_ns, &ignored);
    return rows && db_row_count(rows) > 0;
}

static void release_row(const struct db_task *task, struct db *db)
{
    struct db_error ignored;
    if (!db_is_broken(db))
        db_rollback(db, task->deadline_ns, &ignored);
}

// Returns whether both connections could lock the same row at once, which proves that they are to
// different databases. On a standby, or for a read-only role, locking fails and nothing is proved.
static bool both_lock_one_row(const struct db_task *task, struct db *other, uint32_t w_id)
{
    bool both = lock_row(task, task->db, ENDPOINTS_SQL_LOCK_ROW, w_id) &&
                lock_row(task, other, ENDPOINTS_SQL_LOCK_ROW " NOWAIT", w_id);
    release_row(task, task->db);
    release_row(task, other);
    return both;
}

static bool compare(struct db_task *task, struct db *other, const Pb__CompareEndpoints *request)
{
    const char *here = read_fixed_columns(task, task->db, request->warehouse);
    const char *there = here ? read_fixed_columns(task, other, request->warehouse) : NULL;
    if (!there)
        return false;
    const char *evidence = NULL;
    if (here[0] && strcmp(here, there) != 0)
        evidence = there[0] ? "they hold different rows" : "the latter lacks rows of the former";
    else if (!request->accepts_copies && both_lock_one_row(task, other, request->warehouse))
        evidence = "one is a copy, since a row locked through one is free through the other";
    return !evidence ||
           db_task_refuse(task,
                          "--db number 1 (%s) and --db number %u (%s) lead to different databases: "
                          "in schema \"%s\", %s. Several --db must be ways into one database; to "
                          "compare two, run on each and use `orderstorm compare`",
                          db_address(task->db), request->other + 1, db_address(other),
                          db_schema(task->db), evidence);
}

// Returns how many warehouses have their rows on this server, 0 if a table is missing, or -1 on
// failure.
static int64_t count_readable(struct db_task *task, struct db *db, uint32_t warehouses)
{
    const struct db_rows *rows =
        db_query(db, ENDPOINTS_SQL_COUNT_READABLE, DB_VALUES(db_int4(warehouses)),
                 task->deadline_ns, &task->failure);
    if (!rows)
        return strcmp(task->failure.sqlstate, SQLSTATE_UNDEFINED_TABLE) == 0 ? 0 : -1;
    return db_get_int(rows, 0, 0);
}

// Checks that the replica has the loaded data. If it does, it has every row that a read-only
// transaction needs, however far it lags during the run.
static bool compare_replica(struct db_task *task, struct db *replica, uint32_t warehouses)
{
    const char *here = read_fixed_columns(task, task->db, warehouses);
    const char *there = here ? read_fixed_columns(task, replica, warehouses) : NULL;
    int64_t readable = there ? count_readable(task, replica, warehouses) : -1;
    if (readable < 0)
        return false;
    int64_t wanted = readable == warehouses ? readable : count_readable(task, task->db, warehouses);
    if (wanted < 0)
        return false;
    if (strcmp(here, there) == 0 && readable >= wanted)
        return true;
    return db_task_refuse(task,
                          "%s %s of %s in schema \"%s\"; let it catch up with the load, or name a "
                          "replica of all these tables",
                          db_address(replica),
                          there[0] && strcmp(here, there) != 0 ? "holds other rows than those"
                                                               : "lacks rows",
                          db_address(task->db), db_schema(task->db));
}

bool dataset_compare_endpoints(struct db_task *task, const Pb__Database *database,
                               const Pb__CompareEndpoints *request)
{
    if (!endpoint_exists(database, request->other))
        return db_task_refuse(task, "the controller asked about an endpoint that it did not give");
    struct db *other = db_connect(database, request->other, task->deadline_ns, &task->failure);
    if (endpoint_is_replica(database, request->other)) {
        bool has_rows = other && compare_replica(task, other, request->warehouse);
        db_close(other);
        return has_rows || error_wrap(&task->failure.error, "--replica number %zu",
                                      request->other - database->n_endpoints + 1);
    }
    if (!other)
        return error_wrap(&task->failure.error, "--db number %u", request->other + 1);
    bool same = compare(task, other, request);
    db_close(other);
    return same;
}
