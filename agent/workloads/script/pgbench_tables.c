#include "agent/workloads/script/pgbench_tables.h"

#include "agent/db/rows.h"
#include "common/base/message.h"
#include "common/base/sqlstate.h"
#include "common/base/text.h"

#include <string.h>

// Counts the branches, which gives the scale factor. The table's name has no schema, so that it
// resolves as it does in the scripts.
static bool count_branches(struct db_task *task, Pb__PgbenchTables *tables)
{
    const struct db_rows *rows =
        db_task_query(task, "SELECT count(*) FROM pgbench_branches", DB_NO_VALUES);
    if (!rows && strcmp(task->failure.sqlstate, SQLSTATE_UNDEFINED_TABLE) != 0)
        return error_wrap(&task->failure.error, "cannot count pgbench_branches for the scale");
    tables->branches = rows ? db_get_int(rows, 0, 0) : 0;
    return tables->branches > 0 ||
           db_task_refuse(task,
                          "%s has no %s pgbench_branches; the built-in scripts need the tables "
                          "that `orderstorm pgbench -i` makes",
                          db_address(task->db), rows ? "rows in" : "table");
}

// Finds how pgbench_accounts is partitioned. A failed query is ignored, because servers before
// version 10, and some compatible databases, lack this catalog.
static void find_partitions(struct db_task *task, Pb__PgbenchTables *tables)
{
    const struct db_rows *rows = db_task_query(
        task,
        "SELECT CASE partstrat WHEN 'r' THEN 'range' WHEN 'h' THEN 'hash' ELSE 'list' END,"
        " (SELECT count(*) FROM pg_catalog.pg_inherits WHERE inhparent = partrelid)"
        " FROM pg_catalog.pg_partitioned_table WHERE partrelid = to_regclass('pgbench_accounts')",
        DB_NO_VALUES);
    if (!rows || db_row_count(rows) == 0)
        return;
    tables->partition_method = arena_text(&task->arena, db_get_text(rows, 0, 0));
    tables->partitions = db_get_int(rows, 0, 1);
}

// Runs `command` on those of the space-separated tables that exist. It does nothing on a standby.
static bool apply_to_tables(struct db_task *task, const char *command, const char *names)
{
    const struct db_rows *rows =
        db_task_query(task,
                      "SELECT coalesce(string_agg(name, ', '), '')"
                      " FROM unnest(string_to_array($1, ' ')) AS name"
                      " WHERE to_regclass(name) IS NOT NULL AND NOT pg_is_in_recovery()",
                      DB_VALUES(db_text(names)));
    if (!rows)
        return false;
    const char *found = db_get_text(rows, 0, 0);
    return !found[0] || db_task_execute(task, "%s %s", command, found);
}

static bool vacuum(struct db_task *task, const Pb__VisitPgbenchTables *visit)
{
    return apply_to_tables(task, "VACUUM", "pgbench_branches pgbench_tellers") &&
           (!visit->empties_history || apply_to_tables(task, "TRUNCATE", "pgbench_history")) &&
           (!visit->vacuums_accounts ||
            apply_to_tables(task, "VACUUM ANALYZE", "pgbench_accounts"));
}

Pb__PgbenchTables *pgbench_tables_visit(struct db_task *task, const Pb__VisitPgbenchTables *visit)
{
    Pb__PgbenchTables *tables = message_new(&task->arena, &pb__pgbench_tables__descriptor);
    if (!visit->vacuums) {
        find_partitions(task, tables);
        return count_branches(task, tables) ? tables : NULL;
    }
    if (!vacuum(task, visit))
        tables->vacuum_error = arena_text(&task->arena, task->failure.error.message);
    return tables;
}
