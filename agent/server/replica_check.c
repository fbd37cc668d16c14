#include "agent/server/replica_check.h"

#include "replica_check.sql.h"

#include <string.h>

struct server_marks {
    bool in_recovery;
    const char *database;
    const char *started_at;
    int64_t system; // which a standby shares with its primary; 0 if the role may not read it
};

static bool read_marks(struct db_task *task, struct db *db, struct server_marks *marks)
{
    const struct db_rows *rows =
        db_query(db, REPLICA_CHECK_SQL_SESSION, DB_NO_VALUES, task->deadline_ns, &task->failure);
    if (!rows)
        return false;
    *marks = (struct server_marks){
        .in_recovery = db_get_bool(rows, 0, 0),
        .database = arena_text(&task->arena, db_get_text(rows, 0, 1)),
        .started_at = arena_text(&task->arena, db_get_text(rows, 0, 2)),
    };
    rows = db_query(db, REPLICA_CHECK_SQL_SYSTEM, DB_NO_VALUES, task->deadline_ns, &task->failure);
    if (rows)
        marks->system = db_get_int(rows, 0, 0);
    return !db_is_broken(db) && db_check_reads(db, &task->failure);
}

// NULL if there is nothing against it.
static const char *find_objection(struct db_task *task, const struct server_marks *replica,
                                  const struct server_marks *primary)
{
    bool has_same_name = strcmp(replica->database, primary->database) == 0;
    if (has_same_name && strcmp(replica->started_at, primary->started_at) == 0)
        return "it is that database itself";
    if (replica->in_recovery && replica->system && primary->system &&
        replica->system != primary->system)
        return "it is a standby of another server";
    if (replica->in_recovery)
        return has_same_name ? NULL : "it is another database on a standby";
    const struct db_rows *rows = db_task_query(task, REPLICA_CHECK_SQL_SUBSCRIBES, DB_NO_VALUES);
    return rows && !db_get_bool(rows, 0, 0) ? "it is neither a standby nor has a subscription"
                                            : NULL;
}

bool replica_check(struct db_task *task, const Pb__Database *database)
{
    struct db *db = db_connect(database, 0, task->deadline_ns, &task->failure);
    struct server_marks replica, primary;
    bool is_well = db && read_marks(task, db, &primary) && read_marks(task, task->db, &replica);
    const char *objection = is_well ? find_objection(task, &replica, &primary) : NULL;
    if (objection)
        is_well = db_task_refuse(task,
                                 "%s is no replica of %s: %s; name a standby or a logical replica "
                                 "of --db, or leave out --replica",
                                 db_address(task->db), db_address(db), objection);
    db_close(db);
    return is_well && !db_is_broken(task->db);
}
