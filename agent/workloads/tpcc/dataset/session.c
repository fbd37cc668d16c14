#include "agent/workloads/tpcc/dataset/session.h"

#include "common/base/text.h"
#include "session.sql.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool session_refuse(struct session *session, const char *format, ...)
{
    session->failure = (struct db_error){.kind = DB_PERMANENT};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(session->failure.error.message, ERROR_MESSAGE_BYTES, format, arguments);
    va_end(arguments);
    return false;
}

const struct db_rows *session_query(struct session *session, const char *sql,
                                    const struct db_value *values, size_t count)
{
    return db_query(session->db, sql, values, count, session->deadline_ns, &session->failure);
}

bool session_script(struct session *session, const char *sql)
{
    return db_script(session->db, sql, session->deadline_ns, &session->failure);
}

bool session_execute(struct session *session, const char *format, ...)
{
    struct text sql = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_arguments(&sql, format, arguments);
    va_end(arguments);
    bool done = session_script(session, sql.bytes);
    free(sql.bytes);
    return done;
}

struct db_value session_schema(const struct session *session)
{
    return db_text(db_schema(session->db));
}

bool session_begin(struct session *session)
{
    return session_script(session, "BEGIN ISOLATION LEVEL READ COMMITTED") &&
           session_query(session, SESSION_SQL_LIFT_TIMEOUTS, DB_VALUES(db_bool(true))) &&
           session_script(session, SESSION_SQL_TUNE);
}

bool session_commit(struct session *session)
{
    return db_check_reads(session->db, &session->failure) && session_script(session, "COMMIT");
}

bool session_lift_timeouts(struct session *session)
{
    return !db_keeps_session(session->db) ||
           session_query(session, SESSION_SQL_LIFT_TIMEOUTS, DB_VALUES(db_bool(false)));
}
