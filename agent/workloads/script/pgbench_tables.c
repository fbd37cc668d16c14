#include "agent/workloads/script/pgbench_tables.h"

#include "common/base/message.h"
#include "common/base/text.h"

#include <string.h>

#define UNDEFINED_TABLE "42P01"

// The names are unqualified, as in the scripts.
static bool count_branches(struct db_task *task, Pb__PgbenchTables *tables)
{
    const struct db_rows *rows =
        db_task_query(task, "SELECT count(*) FROM pgbench_branches", DB_NO_VALUES);
    if (!rows && strcmp(task->failure.sqlstate, UNDEFINED_TABLE) != 0)
        return error_wrap(&task->failure.error, "cannot count pgbench_branches for the scale");
    tables->branches = rows ? db_get_int(rows, 0, 0) : 0;
    return tables->branches > 0 ||
           db_task_refuse(task,
                          "%s has no %s pgbench_branches; the built-in scripts need the tables "
                          "that `pgbench -i` makes",
                          db_address(task->db), rows ? "rows in" : "table");
}

static bool vacuum(struct db_task *task)
{
    const struct db_rows *rows =
        db_task_query(task,
                      "SELECT coalesce(string_agg(name, ', '), '')"
                      " FROM unnest(ARRAY['pgbench_branches', 'pgbench_tellers']) AS name"
                      " WHERE to_regclass(name) IS NOT NULL AND NOT pg_is_in_recovery()",
                      DB_NO_VALUES);
    if (!rows)
        return false;
    const char *names = db_get_text(rows, 0, 0);
    return !names[0] || db_task_execute(task, "VACUUM %s", names);
}

Pb__PgbenchTables *pgbench_tables_visit(struct db_task *task, const Pb__VisitPgbenchTables *visit)
{
    Pb__PgbenchTables *tables = message_new(&task->arena, &pb__pgbench_tables__descriptor);
    if (!visit->vacuums)
        return count_branches(task, tables) ? tables : NULL;
    if (!vacuum(task))
        tables->vacuum_error = arena_text(&task->arena, task->failure.error.message);
    return tables;
}
