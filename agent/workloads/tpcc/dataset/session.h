// One task's connection, deadline and failure. It belongs to the task's fiber. The functions wait,
// and return false or NULL once they have filled `failure`.
#pragma once

#include "agent/db/db.h"
#include "common/base/memory.h"

struct session {
    struct db *db;
    int64_t deadline_ns;
    struct arena arena; // holds the task's result
    struct db_error failure;
    bool busy; // the failure is that another load holds a lock
};

// For a failure that trying again will not clear.
bool session_refuse(struct session *session, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

const struct db_rows *session_query(struct session *session, const char *sql,
                                    const struct db_value *values, size_t count);
bool session_script(struct session *session, const char *sql);
// The arguments become SQL, so they are never a user's text.
bool session_execute(struct session *session, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// The schema's name as a parameter.
struct db_value session_schema(const struct session *session);

// Begins a transaction that the server's own timeouts leave alone, and that the server ends soon
// after this agent dies. Each statement has a snapshot of its own.
bool session_begin(struct session *session);
bool session_commit(struct session *session);
// Lifts those timeouts for statements that cannot run in a transaction, where the session is ours.
bool session_lift_timeouts(struct session *session);
