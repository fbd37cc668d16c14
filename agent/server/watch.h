// Watches a server's sessions and tables. Only fibers call these. Results are in the task's arena,
// and what cannot be read is left out. No SQL text of any session leaves the server.
#pragma once

#include "agent/db/task.h"
#include "server.pb-c.h"

// The queries that watching makes. If the server refuses one, only that query's figures are missing
// from the result, and it is not sent again.
enum question {
    QUESTION_LIMITS,
    QUESTION_IDENTITY,
    QUESTION_TIMELINE,
    QUESTION_SESSIONS,
    QUESTION_SESSION_COUNT,
    QUESTION_BLOCKERS,
    QUESTION_OLDEST_SNAPSHOT,
    QUESTION_TABLES,
    QUESTION_IO,
    QUESTION_WAL_POSITION,
    QUESTION_WAL_RECORDS,
    QUESTION_WAL_SWITCHING,
    QUESTION_CHECKPOINTS,
    QUESTION_CACHE,
};

struct watcher {
    struct db_task *task;
    // A bit mask, with the bit 1 << question for each query that was refused.
    uint32_t refused_questions;
};

// Runs one of the queries. Returns NULL if it was refused or gave no rows.
const struct db_rows *watch_ask(struct watcher *watcher, enum question question, const char *sql);
bool watch_was_refused(const struct watcher *watcher, enum question question);

Pb__ServerIdentity *watch_identity(struct watcher *watcher);
// Samples the server's sessions repeatedly, at least once, until shortly before `until_ns` or until
// the task is told to hurry. The times of blocking sessions are given on this agent's clock.
Pb__Activity *watch_sessions(struct watcher *watcher, int64_t until_ns);
Pb__OldestSnapshot *watch_oldest_snapshot(struct watcher *watcher);
void watch_count_sessions(struct watcher *watcher, Pb__ServerSample *sample);
void watch_tables_and_io(struct watcher *watcher, Pb__ServerSample *sample);
