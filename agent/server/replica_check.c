#include "agent/server/replica_check.h"

#include "agent/db/replica.h"
#include "agent/db/rows.h"
#include "agent/runtime/fiber.h"
#include "common/base/clock.h"
#include "replica_check.sql.h"

#include <string.h>

// How long a standby that is behind gets to catch up before it is read again.
#define REPLAY_WAIT_NS (250 * NS_PER_MS)

struct server_marks {
    struct db *db;
    struct server_identity identity;
    const char *database;
    // The system identifier, which a standby shares with its primary; 0 if the role may not read
    // it.
    int64_t system;
    int64_t subscriptions;
    bool shows_subscriptions;
};

// Where a server stands in the write-ahead log.
struct history {
    int64_t position;
    // For a primary, its clock; for a standby, the time of the last commit that it replayed.
    int64_t unix_us;
    int64_t timeline;
    // For a primary, some standby streams from it; for a standby, it streams from some server.
    bool is_streaming;
};

// Runs a query. Returns NULL if the role lacks permission, or the server does not support it.
static const struct db_rows *ask(struct db_task *task, struct db *db, const char *sql)
{
    const struct db_rows *rows = db_query(db, sql, DB_NO_VALUES, task->deadline_ns, &task->failure);
    if (!rows)
        db_task_note_conflict(task);
    return rows;
}

static bool read_marks(struct db_task *task, struct server_marks *marks)
{
    struct db *db = marks->db;
    const struct db_rows *rows =
        db_ask_identity(db, &marks->identity, task->deadline_ns, &task->failure)
            ? ask(task, db, REPLICA_CHECK_SQL_SESSION)
            : NULL;
    if (!rows)
        return false;
    marks->database = arena_text(&task->arena, db_get_text(rows, 0, 0));
    rows = ask(task, db, REPLICA_CHECK_SQL_SYSTEM);
    if (rows)
        marks->system = db_get_int(rows, 0, 0);
    marks->shows_subscriptions =
        !marks->identity.is_standby &&
        db_ask_subscriptions(db, &marks->subscriptions, task->deadline_ns, &task->failure);
    return !db_is_broken(db) && db_check_reads(db, &task->failure);
}

static bool read_history(struct db_task *task, const struct server_marks *server,
                         struct history *history)
{
    const struct db_rows *rows =
        ask(task, server->db,
            server->identity.is_standby ? REPLICA_CHECK_SQL_STANDBY_HISTORY
                                        : REPLICA_CHECK_SQL_PRIMARY_HISTORY);
    if (!rows)
        return false;
    *history = (struct history){db_get_int(rows, 0, 0), db_get_timestamp(rows, 0, 1),
                                db_get_int(rows, 0, 2), db_get_bool(rows, 0, 3)};
    return db_check_reads(server->db, &task->failure);
}

// Detects a standby that follows a copy of the primary instead of the primary itself. A copy has
// the same system identifier, so only the WAL history differs. The standby's position is read
// between two readings of the primary's. Returns the reason for objecting, or NULL if the histories
// agree or cannot be read.
static const char *find_divergence(struct db_task *task, const struct server_marks *replica,
                                   const struct server_marks *primary)
{
    struct history before, standby, after;
    if (!read_history(task, primary, &before) || !read_history(task, replica, &standby))
        return NULL;
    if (standby.position < before.position &&
        (fiber_sleep_until(clock_now_ns() + REPLAY_WAIT_NS) != WAIT_OK ||
         !read_history(task, replica, &standby)))
        return NULL;
    if (!read_history(task, primary, &after))
        return NULL;
    if (standby.timeline > after.timeline)
        return "it follows a copy of that server, on a later timeline";
    if (standby.position > after.position ||
        (standby.position < before.position && standby.unix_us > before.unix_us))
        return "it follows a copy of that server, and has replayed WAL that --db never wrote";
    if (standby.is_streaming && !before.is_streaming && !after.is_streaming)
        return "it follows a copy of that server, since --db streams to no standby";
    return NULL;
}

// Returns why the server cannot be a replica of the primary, or NULL if it can be.
static const char *find_objection(struct db_task *task, const struct server_marks *replica,
                                  const struct server_marks *primary)
{
    bool has_same_name = strcmp(replica->database, primary->database) == 0;
    if (has_same_name && replica->identity.started_unix_us == primary->identity.started_unix_us)
        return "it is that database itself";
    if (!replica->identity.is_standby && !replica->shows_subscriptions)
        return "it is no standby, and the role may not read pg_subscription there";
    if (!replica->identity.is_standby)
        return replica->subscriptions ? NULL : "it is neither a standby nor has a subscription";
    if (replica->system && primary->system && replica->system != primary->system)
        return "it is a standby of another server";
    if (!has_same_name)
        return "it is another database on a standby";
    return primary->identity.is_standby ? NULL : find_divergence(task, replica, primary);
}

bool replica_check(struct db_task *task, const Pb__Database *database,
                   int64_t *primary_subscriptions)
{
    struct server_marks replica = {.db = task->db};
    struct server_marks primary = {.db =
                                       db_connect(database, 0, task->deadline_ns, &task->failure)};
    bool is_well = primary.db && read_marks(task, &primary) && read_marks(task, &replica);
    const char *objection = is_well ? find_objection(task, &replica, &primary) : NULL;
    if (objection)
        is_well = db_task_refuse(task,
                                 "%s is no replica of %s: %s; name a standby or a logical replica "
                                 "of --db, or leave out --replica",
                                 db_address(replica.db), db_address(primary.db), objection);
    // If both sides have subscriptions with the same names, the hash cannot tell them apart, so it
    // is not stored.
    if (primary.subscriptions != replica.subscriptions)
        *primary_subscriptions = primary.subscriptions;
    is_well = is_well && !db_is_broken(replica.db) && !db_is_broken(primary.db);
    db_close(primary.db);
    return is_well;
}
