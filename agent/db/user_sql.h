// A user's SQL, sent as written, with parameters and results in text. Of a statement's rows only
// the last can be read. Only the fiber's cancellation ends a wait.
//
// Call db_user_begin, queue one request or a pipeline, read every reply, and call db_user_end.
#pragma once

#include "agent/db/db.h"
#include "common/base/text.h"

// For failures that the server did not raise, and that are no lost connection. The standard leaves
// this class to implementations.
#define DB_USER_SQLSTATE "OS000"

// False, with nothing sent, if the connection is broken or the fiber is cancelled.
bool db_user_begin(struct db *db, bool is_pipeline, struct db_error *error);
void db_user_end(struct db *db);

// Each queues a request without waiting; any failure shows in the replies. `number` stands for the
// statement's text on this connection, and should be small.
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
    DB_REPLY_END,       // of a request; it comes alone for one that a pipeline skipped
    DB_REPLY_SYNC,      // an error at the commit, and its END, may come first
    DB_REPLY_BROKEN,    // fills `error`; nothing follows
};

// `as_written` is the request without its variables' values. An error may repeat its names. If the
// request `streams`, its rows are dropped as they arrive, which bounds memory and costs CPU.
enum db_reply db_user_next_reply(struct db *db, const char *as_written, bool streams,
                                 struct db_error *error);

// Of the last statement that succeeded; it lasts until the next one's rows, or db_user_end.
struct db_user_result {
    const char *tag; // such as "COMMIT" or "UPDATE 1"
    uint64_t rows;
    size_t columns; // 0 without rows
    size_t bytes;   // of memory that it takes if it is read whole
};

struct db_user_column {
    const char *name;
    const char *value; // in the last row; empty for NULL
    size_t length;
};

struct db_user_result db_user_result(const struct db *db);
struct db_user_column db_user_column(const struct db *db, size_t index);

// When the last reply came. Those that came in one read share one time.
int64_t db_user_answered_ns(struct db *db);

// Adds the value to `sql` as a literal, which libpq quotes for this session. False if it is no
// valid text in the session's encoding.
bool db_user_add_literal(struct db *db, const char *value, size_t length, struct text *sql);

// Runs one statement, and hands over its columns' names and then its values, row after row. `value`
// is NULL for NULL. If `take` returns false, having filled `error`, the connection is broken.
bool db_user_fetch(struct db *db, const char *sql,
                   bool (*take)(void *context, size_t columns, const char *value, size_t length),
                   void *context, int64_t deadline_ns, struct db_error *error);

// Between requests: whether a transaction block is open.
bool db_is_in_block(const struct db *db);
