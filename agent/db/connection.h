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

// See user_sql.h.
struct user_requests {
    bool is_new_request; // no result of it has been read
    uint64_t rows;       // that were streamed
    size_t row_bytes;
    int64_t answered_ns;  // 0 until somebody asks after a read
    PGresult *last_row;   // or the last chunk of them
    PGresult *completion; // of the statement that those belong to; NULL while more may come
    uint32_t statement_count;
    struct {
        bool is_prepared;
        char name[20];
    } * statements;
};

struct db {
    PGconn *pg;                // NULL once broken
    size_t pg_bytes;           // the size of that block, which libpq keeps to itself
    PGconn *abandoned;         // what `pg` was, if we gave up waiting for an answer; see cancel.h
    struct watch *watch;       // NULL while it is kept idle
    struct db_error *breakage; // why the connection broke or is about to; else NULL
    char *bad_read;            // the first value that could not be read; else NULL

    char *schema;
    char *quoted_schema;
    char *address;
    int server_version;
    bool is_local;
    bool uses_tls;
    bool keeps_session;
    bool is_sharded;
    bool has_default_user_timeout;
    uint32_t retransmissions; // as of the last db_has_retransmitted

    struct prepared *prepared;
    size_t prepared_count;

    size_t queued_count;
    size_t queued_bytes_bound;
    bool was_warned_of_conflict; // in this round trip
    bool has_read;               // since the last request was sent
    struct db_rows *answers;
    size_t answer_count;
    size_t answer_capacity;

    struct user_requests user;

    struct text sql;    // scratch
    struct text fields; // scratch for parameters, and the rows of a COPY not yet sent
    int64_t copy_deadline_ns;
    uint64_t copy_sent_bytes;
};

// Takes over a connection that libpq has just opened, and its watch.
struct db *connection_new(PGconn *pg, struct watch *watch);

// Closes the socket without sending what is queued, remembers `error` as the reason, and returns
// false.
bool connection_break(struct db *db, const struct db_error *error);
// The same, for a libpq call that failed. Fills `error` as DB_LOST.
bool connection_lose(struct db *db, struct db_error *error);
// False, with the connection broken, if it was lost, the deadline has passed or the fiber is
// cancelled.
bool connection_may_send(struct db *db, int64_t deadline_ns, struct db_error *error);

// Breaks the connection unless libpq has `accepted` a request and still has its socket.
void connection_check_queued(struct db *db, bool accepted);

// Each of these waits, and fails only by breaking the connection.
bool connection_flush(struct db *db, int64_t deadline_ns, struct db_error *error);
bool connection_read_more(struct db *db, bool has_unsent, int64_t deadline_ns,
                          struct db_error *error);
// `result` becomes NULL at the end of a statement.
bool connection_await_result(struct db *db, int64_t deadline_ns, PGresult **result,
                             struct db_error *error);
// The same, but an error that ends the session is a failure.
bool connection_next_result(struct db *db, int64_t deadline_ns, PGresult **result,
                            struct db_error *error);

void connection_drop_notifications(struct db *db);
// Frees the answers and makes room for `count` empty ones.
void connection_reset_answers(struct db *db, size_t count);
// Makes room for `bytes` more in db->fields, and returns where they go.
char *connection_reserve_fields(struct db *db, size_t bytes);
// Has the server end the session within half a minute of this host vanishing. False only if the
// connection broke.
bool connection_ask_for_keepalives(struct db *db, int64_t deadline_ns, struct db_error *error);
void connection_set_schema(struct db *db, const char *name);
// Replaces each {schema}. The result lasts until the next call.
const char *connection_expand_sql(struct db *db, const char *sql);
