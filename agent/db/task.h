// The context in which one of the controller's tasks runs: a connection, a deadline, and the reason
// for a failure. It belongs to the task's fiber. The functions here wait. When one fails, it fills
// `failure` and returns false or NULL.
#pragma once

#include "agent/db/db.h"
#include "agent/runtime/fiber.h"
#include "common/base/memory.h"

struct db_task {
    struct db *db;
    int64_t deadline_ns;
    struct arena arena; // holds the task's result
    struct db_error failure;
    // The latest retryable conflict that a query met, kept even if another failure follows.
    struct db_error conflict;
    bool busy; // the task failed because another load holds a lock
    bool is_hurried;
    struct wait_queue sleeper;
    // Tells the controller how many units of its work a long task has done.
    void (*advance)(struct db_task *task, uint64_t units);
};

// Sleeps. Returns WAIT_TIMED_OUT at the due time, or WAIT_OK as soon as db_task_hurry is called.
enum wait_status db_task_sleep_until(struct db_task *task, int64_t due_ns);
// Tells the task to finish early, and wakes it if it is sleeping. Call it on the task's loop.
void db_task_hurry(struct db_task *task);

// Fails the task with a permanent error, which the controller will not retry. Returns false.
bool db_task_refuse(struct db_task *task, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Copies `failure` to `conflict` if it is a retryable conflict. Call it after a db_ function
// outside this header has failed. Returns false.
bool db_task_note_conflict(struct db_task *task);

const struct db_rows *db_task_query(struct db_task *task, const char *sql,
                                    const struct db_value *values, size_t count);
bool db_task_script(struct db_task *task, const char *sql);
// Formats a statement as printf does, and runs it. The arguments are not quoted, so they must never
// be a user's text.
bool db_task_execute(struct db_task *task, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Quotes a name as an SQL identifier, in the task's arena. It uses Unicode escapes, so that a
// literal {schema} in the name is not expanded.
const char *db_task_quote(struct db_task *task, const char *name);
// Returns the schema's name as a value for a statement's parameter.
struct db_value db_task_schema(const struct db_task *task);

// Begins a READ COMMITTED transaction with the server's own timeouts turned off. The server still
// ends it soon after this agent dies.
bool db_task_begin(struct db_task *task);
bool db_task_commit(struct db_task *task);
// Turns the server's timeouts off for the whole session, for statements that cannot run inside a
// transaction. It does nothing if a pooler shares the session with other clients.
bool db_task_lift_timeouts(struct db_task *task);
