// What a task of the controller works with: a connection, a deadline and a failure. It belongs to
// the fiber. The functions wait, and return false or NULL once they have filled `failure`.
#pragma once

#include "agent/db/db.h"
#include "agent/runtime/fiber.h"
#include "common/base/memory.h"

struct db_task {
    struct db *db;
    int64_t deadline_ns;
    struct arena arena; // holds the task's result
    struct db_error failure;
    struct db_error conflict; // the latest that a query met, which a later failure does not hide
    bool busy;                // the failure is that another load holds a lock
    bool is_hurried;
    struct wait_queue sleeper;
    // Tells the controller how many units of its work a long task has done.
    void (*advance)(struct db_task *task, uint64_t units);
};

// Returns WAIT_TIMED_OUT at the due time, and WAIT_OK as soon as the task has been hurried.
enum wait_status db_task_sleep_until(struct db_task *task, int64_t due_ns);
// Call it on the task's loop.
void db_task_hurry(struct db_task *task);

// For a failure that trying again will not clear.
bool db_task_refuse(struct db_task *task, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// After a failure of a call that is not one of these. Returns false.
bool db_task_note_conflict(struct db_task *task);

const struct db_rows *db_task_query(struct db_task *task, const char *sql,
                                    const struct db_value *values, size_t count);
bool db_task_script(struct db_task *task, const char *sql);
// The arguments become SQL, so they are never a user's text.
bool db_task_execute(struct db_task *task, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// The schema's name as a parameter.
struct db_value db_task_schema(const struct db_task *task);

// Begins a transaction that the server's own timeouts leave alone, and that the server ends soon
// after this agent dies. Each statement has a snapshot of its own.
bool db_task_begin(struct db_task *task);
bool db_task_commit(struct db_task *task);
// Lifts those timeouts for statements that cannot run in a transaction, where the session is ours.
bool db_task_lift_timeouts(struct db_task *task);
