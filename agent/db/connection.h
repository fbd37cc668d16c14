// Private to the database layer: a connection's state, and waiting for libpq.
#pragma once

#include "agent/db/db.h"
#include "agent/runtime/watch.h"
#include "common/base/text.h"

#include <libpq-fe.h>

struct db_rows {
    PGresult *result; // NULL if the statement failed or was skipped
    struct db *db;
};

struct prepared {
    const struct db_statement *statement;
    char name[20];
};

// The state of running a user's SQL on a connection; see user_sql.h.
struct user_requests {
    bool is_new_request; // no result of the current request has been read yet
    uint64_t rows;       // how many rows of the current statement were streamed
    size_t row_bytes;
    // When the latest read returned; 0 until db_user_answered_ns is called after that read.
    int64_t answered_ns;
    PGresult *last_row;   // the last streamed row, or the last chunk of rows
    PGresult *completion; // the statement's final result; NULL while more rows may come
    uint32_t statement_count;
    struct {
        bool is_prepared;
        char name[20];
    } * statements;
};

struct db {
    PGconn *pg;          // NULL once broken
    size_t pg_bytes;     // the size of the PGconn, which libpq does not publish; for preloading
    PGconn *abandoned;   // the former `pg`, if we gave up waiting for an answer on it; see cancel.h
    struct watch *watch; // NULL while the connection is kept in the idle set of idle.h
    struct db_error *breakage; // why the connection broke or is about to; else NULL
    char *bad_read; // an error message about the first value that could not be decoded, or NULL

    char *schema;
    char *quoted_schema;
    char *address;
    int server_version;
    bool is_local;
    bool uses_tls;
    bool keeps_session;
    bool is_sharded;
    bool has_default_user_timeout;
    // The kernel's count of TCP retransmissions at the last db_has_retransmitted.
    uint32_t retransmissions;

    struct prepared *prepared;
    size_t prepared_count;

    size_t queued_count;
    size_t queued_bytes_bound;
    // A notice in this round trip had the SQLSTATE of a retryable conflict.
    bool was_warned_of_conflict;
    bool has_read; // the socket has been read since the last request was sent
    struct db_rows *answers;
    size_t answer_count;
    size_t answer_capacity;

    struct user_requests user;

    struct text sql; // a reusable buffer for SQL text
    // A reusable buffer for parameters, and for rows of a COPY that are not yet sent.
    struct text fields;
    int64_t copy_deadline_ns;
    uint64_t copy_sent_bytes;
};

// Takes over a connection that libpq has just opened, and its watch.
struct db *connection_new(PGconn *pg, struct watch *watch);

// Closes the socket without sending what is queued, remembers `error` as the reason, and returns
// false.
bool connection_break(struct db *db, const struct db_error *error);
// Breaks the connection after a libpq call has failed, fills `error` as DB_LOST, and returns false.
bool connection_lose(struct db *db, struct db_error *error);
// Returns whether a request may be sent. If the connection was lost, the deadline has passed or the
// fiber is cancelled, it breaks the connection and returns false.
bool connection_may_send(struct db *db, int64_t deadline_ns, struct db_error *error);

// Call this after queueing a request, with libpq's return value as `accepted`. It breaks the
// connection if libpq rejected the request or has closed its socket.
void connection_check_queued(struct db *db, bool accepted);

// The next four functions wait. When one of them fails, the connection is broken.
bool connection_flush(struct db *db, int64_t deadline_ns, struct db_error *error);
bool connection_read_more(struct db *db, bool has_unsent, int64_t deadline_ns,
                          struct db_error *error);
// Waits for libpq's next result. `*result` becomes NULL at the end of a statement.
bool connection_await_result(struct db *db, int64_t deadline_ns, PGresult **result,
                             struct db_error *error);
// Does what connection_await_result does, but fails if the result is an error that ends the
// session.
bool connection_next_result(struct db *db, int64_t deadline_ns, PGresult **result,
                            struct db_error *error);

void connection_drop_notifications(struct db *db);
// Frees the answers and makes room for `count` empty ones.
void connection_reset_answers(struct db *db, size_t count);
// Makes room for `bytes` more in db->fields, and returns where they go.
char *connection_reserve_fields(struct db *db, size_t bytes);
// Turns on the server's TCP keepalives, so that it ends the session within half a minute if this
// host disappears. Returns false only if the connection broke.
bool connection_ask_for_keepalives(struct db *db, int64_t deadline_ns, struct db_error *error);
void connection_set_schema(struct db *db, const char *name);
// Returns the SQL with each {schema} replaced by the quoted schema name. The result is valid until
// the next call.
const char *connection_expand_sql(struct db *db, const char *sql);
