#include "agent/db/task.h"

#include "agent/db/rows.h"
#include "common/base/text.h"
#include "task.sql.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool db_task_refuse(struct db_task *task, const char *format, ...)
{
    task->failure = (struct db_error){.kind = DB_PERMANENT};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(task->failure.error.message, ERROR_MESSAGE_BYTES, format, arguments);
    va_end(arguments);
    return false;
}

bool db_task_note_conflict(struct db_task *task)
{
    if (db_met_conflict(&task->failure))
        task->conflict = task->failure;
    return false;
}

const struct db_rows *db_task_query(struct db_task *task, const char *sql,
                                    const struct db_value *values, size_t count)
{
    const struct db_rows *rows =
        db_query(task->db, sql, values, count, task->deadline_ns, &task->failure);
    if (!rows)
        db_task_note_conflict(task);
    return rows;
}

bool db_task_script(struct db_task *task, const char *sql)
{
    return db_script(task->db, sql, task->deadline_ns, &task->failure) ||
           db_task_note_conflict(task);
}

bool db_task_execute(struct db_task *task, const char *format, ...)
{
    struct text sql = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_arguments(&sql, format, arguments);
    va_end(arguments);
    bool done = db_task_script(task, sql.bytes);
    free(sql.bytes);
    return done;
}

const char *db_task_quote(struct db_task *task, const char *name)
{
    struct text inside = {0};
    text_add(&inside, "%s", "");
    for (; *name; name++)
        text_add(&inside, strchr("\"\\{", *name) ? "\\%04X" : "%c", *name);
    const char *quoted = arena_format(&task->arena, "U&\"%s\"", inside.bytes);
    free(inside.bytes);
    return quoted;
}

struct db_value db_task_schema(const struct db_task *task)
{
    return db_text(db_schema(task->db));
}

bool db_task_begin(struct db_task *task)
{
    return db_task_script(task, "BEGIN ISOLATION LEVEL READ COMMITTED") &&
           db_task_query(task, TASK_SQL_LIFT_TIMEOUTS, DB_VALUES(db_bool(true))) &&
           db_task_script(task, TASK_SQL_TUNE);
}

bool db_task_commit(struct db_task *task)
{
    return db_check_reads(task->db, &task->failure) && db_task_script(task, "COMMIT");
}

bool db_task_lift_timeouts(struct db_task *task)
{
    if (!db_keeps_session(task->db))
        return true;
    // A pooler announces a made-up process ID. Behind one, the setting would stay on a session that
    // other clients get, and our next statement might run in a different session.
    const struct db_rows *rows = db_task_query(task, DB_SQL_BACKEND_PID, DB_NO_VALUES);
    return rows && (db_get_int(rows, 0, 0) != db_announced_pid(task->db) ||
                    db_task_query(task, TASK_SQL_LIFT_TIMEOUTS, DB_VALUES(db_bool(false))));
}

enum wait_status db_task_sleep_until(struct db_task *task, int64_t due_ns)
{
    return task->is_hurried ? WAIT_OK : wait_queue_wait(&task->sleeper, due_ns);
}

void db_task_hurry(struct db_task *task)
{
    task->is_hurried = true;
    wait_queue_wake_all(&task->sleeper);
}
