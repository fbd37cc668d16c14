// Runs a user's SQL exactly as written, with parameters and results in text format. Only the last
// row of a statement's result can be read. Waits here have no deadline, and end early only if the
// fiber is cancelled.
//
// Call db_user_begin, queue one request or a pipeline, read every reply, and call db_user_end.
#pragma once

#include "agent/db/db.h"
#include "common/base/text.h"

// The SQLSTATE that we give to a failure that is neither an error from the server nor a lost
// connection. The SQL standard leaves this class to implementations.
#define DB_USER_SQLSTATE "OS000"

// False, with nothing sent, if the connection is broken or the fiber is cancelled.
bool db_user_begin(struct db *db, bool is_pipeline, struct db_error *error);
void db_user_end(struct db *db);

// Each of these queues a request without waiting; any failure shows up in the replies. `number`
// identifies a prepared statement on this connection. It indexes an array, so it should be small.
void db_user_send_simple(struct db *db, const char *sql);
void db_user_send_unnamed(struct db *db, const char *sql, const char *const *values, size_t count);
void db_user_send_prepare(struct db *db, uint32_t number, const char *sql);
void db_user_send_prepared(struct db *db, uint32_t number, const char *const *values, size_t count);
void db_user_send_sync(struct db *db);

bool db_user_is_prepared(const struct db *db, uint32_t number);
// Call when the server has accepted db_user_send_prepare.
void db_user_note_prepared(struct db *db, uint32_t number);

enum db_reply {
    DB_REPLY_STATEMENT, // one statement succeeded; a simple request may hold several
    DB_REPLY_ERROR,     // fills `error`, as DB_CONFLICT or DB_OTHER
    // The end of a request. It is the only reply to a request that the pipeline skipped.
    DB_REPLY_END,
    // The end of a pipeline. If the implicit commit failed, ERROR and END come before it.
    DB_REPLY_SYNC,
    DB_REPLY_BROKEN, // fills `error`; nothing follows
};

// Waits for the next reply. `as_written` is the request's text without its variables' values; a
// stored error message may quote the names that appear in it. If `streams` is true, rows are
// discarded as they arrive, which bounds memory but costs more CPU. libpq allows that choice only
// before it has parsed a result's first row.
enum db_reply db_user_next_reply(struct db *db, const char *as_written, bool streams,
                                 struct db_error *error);

// Describes the last statement that succeeded. It is valid until the next statement's rows arrive,
// or until db_user_end.
struct db_user_result {
    const char *tag; // such as "COMMIT" or "UPDATE 1"
    uint64_t rows;
    size_t columns; // 0 if there are no rows
    size_t bytes;   // the memory that the result takes, or would take if it were not streamed
};

struct db_user_column {
    const char *name;
    const char *value; // in the last row; empty for NULL
    size_t length;
};

struct db_user_result db_user_result(const struct db *db);
struct db_user_column db_user_column(const struct db *db, size_t index);

// Returns when the last reply arrived. Replies that arrived in the same read get the same time.
int64_t db_user_answered_ns(struct db *db);

// Adds the value to `sql` as a literal, which libpq quotes for this session. False if it is no
// valid text in the session's encoding.
bool db_user_add_literal(struct db *db, const char *value, size_t length, struct text *sql);

// Runs one query, and passes `take` the column names and then the values, row by row. `value` is
// NULL for an SQL NULL. `take` may fill `error` and return false to stop, which breaks the
// connection.
bool db_user_fetch(struct db *db, const char *sql,
                   bool (*take)(void *context, size_t columns, const char *value, size_t length),
                   void *context, int64_t deadline_ns, struct db_error *error);

// Returns whether a transaction block is open. Call it only between requests.
bool db_is_in_block(const struct db *db);
