#include "agent/workloads/tpcc/dataset/vacuum.h"

#include "agent/db/rows.h"
#include "common/base/text.h"
#include "vacuum.sql.h"

#include <string.h>

enum {
    FIRST_VERSION_WITH_PARALLEL_VACUUM = 130000
};

struct server_timeout {
    const char *sqlstate;
    const char *advice;
};

bool vacuum_table(struct db_task *task, enum table table)
{
    // Read the server's timeouts now, for the error message. Afterwards may be too late, because
    // transaction_timeout ends the session.
    const struct db_rows *rows =
        db_task_lift_timeouts(task) ? db_task_query(task, VACUUM_SQL_TIMEOUTS, DB_NO_VALUES) : NULL;
    if (!rows)
        return false;
    size_t count = db_row_count(rows);
    struct server_timeout *timeouts = arena_new(&task->arena, count, sizeof *timeouts);
    for (size_t i = 0; i < count; i++) {
        timeouts[i].sqlstate = arena_text(&task->arena, db_get_text(rows, i, 0));
        timeouts[i].advice = arena_format(
            &task->arena,
            "%s, and through a pooler or with --no-prepare orderstorm cannot lift it for VACUUM; "
            "run `%s` and have any pooler reconnect, or load without --no-prepare, straight to the "
            "server",
            db_get_text(rows, i, 1), db_get_text(rows, i, 2));
    }
    // A parallel VACUUM uses up to maintenance_work_mem of dynamic shared memory, which is more
    // than a container usually has. It would not help anyway, because newly loaded tables have no
    // dead rows.
    bool may_be_parallel = db_server_version(task->db) >= FIRST_VERSION_WITH_PARALLEL_VACUUM;
    if (db_task_execute(task, "VACUUM (ANALYZE%s) {schema}.%s",
                        may_be_parallel ? ", PARALLEL 0" : "", tables[table].name))
        return true;
    struct db_error cause = task->failure;
    for (size_t i = 0; i < count; i++)
        if (strcmp(cause.sqlstate, timeouts[i].sqlstate) == 0)
            return db_task_refuse(task, "%s; %s", cause.error.message, timeouts[i].advice);
    return false;
}
