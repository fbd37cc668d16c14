#include "agent/server/statements.h"

#include "agent/db/rows.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "statements.sql.h"

enum {
    MAX_READ_STATEMENTS = 5000 // the default of pg_stat_statements.max
};

static Pb__StatementCounters *get_counters(struct db_task *task, const struct db_rows *rows,
                                           size_t row)
{
    Pb__StatementCounters *counters =
        message_new(&task->arena, &pb__statement_counters__descriptor);
    counters->query_id = db_get_int(rows, row, 0);
    counters->text =
        text_make_printable(arena_text(&task->arena, db_get_text(rows, row, 1)), false);
    counters->calls = (uint64_t)db_get_int(rows, row, 2);
    counters->execution_ms = (double)db_get_scaled(rows, row, 3, 3) / 1e3;
    counters->rows = (uint64_t)db_get_int(rows, row, 4);
    counters->blocks_hit = (uint64_t)db_get_int(rows, row, 5);
    counters->blocks_read = (uint64_t)db_get_int(rows, row, 6);
    counters->wal_bytes = (uint64_t)db_get_int(rows, row, 7);
    counters->is_own = db_get_bool(rows, row, 8);
    return counters;
}

static void read_losses(struct db_task *task, const char *schema, Pb__Statements *read)
{
    const char *sql = arena_format(&task->arena,
                                   "SELECT /* orderstorm watcher */ stats_reset, dealloc "
                                   "FROM %s.pg_stat_statements_info",
                                   schema);
    const struct db_rows *rows = db_task_query(task, sql, DB_NO_VALUES);
    if (!rows)
        return;
    read->reset_at_unix_us = db_get_timestamp(rows, 0, 0);
    read->evictions = (uint64_t)db_get_int(rows, 0, 1);
}

Pb__Statements *statements_read(struct db_task *task, bool with_outlines)
{
    const struct db_rows *rows = db_task_query(task, STATEMENTS_SQL_FIND, DB_NO_VALUES);
    if (!rows || db_row_count(rows) == 0)
        return NULL;
    const char *schema = arena_text(&task->arena, db_get_text(rows, 0, 0));
    Pb__Statements *read = message_new(&task->arena, &pb__statements__descriptor);
    if (db_get_bool(rows, 0, 1))
        read_losses(task, schema, read);
    const char *sql = arena_format(&task->arena, "%s %s%s", STATEMENTS_SQL_READ_HEAD, schema,
                                   STATEMENTS_SQL_READ_TAIL);
    rows =
        db_task_query(task, sql, DB_VALUES(db_bool(with_outlines), db_int4(MAX_READ_STATEMENTS)));
    if (!rows)
        return NULL;
    read->n_statements = db_row_count(rows);
    read->is_partial = read->n_statements == MAX_READ_STATEMENTS;
    read->statements =
        arena_new(&task->arena, read->n_statements + 1, sizeof(Pb__StatementCounters *));
    for (size_t row = 0; row < read->n_statements; row++)
        read->statements[row] = get_counters(task, rows, row);
    return db_check_reads(task->db, &task->failure) ? read : NULL;
}
