// A connection to PostgreSQL that never blocks its loop. It belongs to the loop that opened it, and
// one fiber at a time may use it. Functions that take a deadline wait, so only fibers call them.
//
// In all SQL, {schema} stands for the quoted name of the schema: FROM {schema}.stock. It is safe in
// dollar-quoted bodies too. To look the schema up in a catalog, pass db_schema as a parameter.
// Nothing here depends on session state except prepared statements, which no_prepare turns off.
#pragma once

#include "agent/db/value.h"
#include "common/base/error.h"
#include "common/base/memory.h"
#include "database.pb-c.h"

enum {
    DB_MAX_PARAMETERS = 24,
    DB_MAX_BATCH = 128, // statements in one round trip
};

// Why a call failed, sorted by what the caller should do next.
enum db_failure {
    DB_CONFLICT,       // roll back and try again
    DB_LOST,           // the connection broke or was refused; nothing was committed
    DB_COMMIT_UNKNOWN, // a commit was sent and not answered: never replay it
    DB_ABANDONED,      // the deadline passed or the fiber was cancelled; nothing was committed
    DB_PERMANENT,      // will never clear: credentials, permissions, a missing table
    DB_UNREACHABLE,    // the server cannot reach another that has the rows; nothing was committed
    DB_OTHER,          // this attempt failed; the next may not
};

// Why a server or a pooler that is well ended the session. That is no outage.
enum db_dismissal {
    DB_NOT_DISMISSED,
    DB_DISMISSED_IDLE,
    DB_DISMISSED_FOR_STATEMENT, // which is forbidden, and will be on the next connection too
};

// After DB_LOST and DB_ABANDONED the connection is always broken. So it is after DB_COMMIT_UNKNOWN,
// unless it was the server that got no answer from another.
struct db_error {
    enum db_failure kind;
    bool gave_up; // we stopped waiting (deadline or cancellation); the server did not fail
    enum db_dismissal dismissal;
    char sqlstate[6];   // empty when the server gave none
    struct error error; // one line, without passwords, and without values of rows or parameters
    // The cause in full, if `error` leaves some of it out. It is for the terminal, never for a
    // file.
    char withheld[512];
};

// The message with what it withholds, for a failure that ends a command before it has a result.
struct error db_error_for_terminal(const struct db_error *error);
// Also if the conflict ended the session or refused its login, as a standby's recovery may.
bool db_met_conflict(const struct db_error *error);

enum {
    DB_MOST_CONFLICTS = 100 // in a row, for a login or a question that is simply repeated
};

struct db;
struct db_rows; // the answer to a statement; rows.h reads it

// What one login to an endpoint leaves for the next, which makes that one cheaper. It starts as {0}
// and serves one job on one loop.
struct db_login_memory {
    char *string; // for libpq; NULL until a login has succeeded. The owner frees it.
    bool only_writable;
    int64_t connect_timeout_ns;
    uint32_t given_socket_options;
    uint32_t asking_steps; // see quick_steps.h
    uint32_t quick_steps;
    bool is_serving; // the owner sets it while logins succeed and no connection has been lost
};

// Tries each host of the endpoint in turn. Fails as DB_PERMANENT (the string, the credentials, the
// database's name), DB_LOST (worth another try) or DB_ABANDONED. Keeps no pointer to `database`.
// With must_write, a read-only server is DB_LOST, unless the endpoint is a replica (endpoint.h).
struct db *db_connect(const Pb__Database *database, size_t endpoint, int64_t deadline_ns,
                      struct db_error *error);
// The same, but DB_ABANDONED if a pooler gives it no session that soon after the login. 0 sets no
// such limit. `memory` may be NULL, here and below.
struct db *db_connect_unless_queued(const Pb__Database *database, size_t endpoint,
                                    struct db_login_memory *memory, int64_t queue_limit_ns,
                                    int64_t deadline_ns, struct db_error *error);
// Only the login, without the questions that follow it. The connection knows no {schema}.
struct db *db_log_in(const Pb__Database *database, size_t endpoint, struct db_login_memory *memory,
                     int64_t deadline_ns, struct db_error *error);
// Asks the server whether it is read-only. If so, breaks the connection and makes `error` say so,
// as DB_LOST. The same if the question gets no answer.
bool db_close_if_read_only(struct db *db, struct db_error *error);
// Does not wait. The server rolls back an open transaction. NULL is fine.
void db_close(struct db *db);

// A broken connection can only be closed. This also notices a server that hung up while the
// connection was idle, and takes a system call only if something arrived meanwhile.
bool db_is_broken(struct db *db);
// Why it is broken, or NULL if that has not been noticed. It lasts as long as the connection.
const struct db_error *db_breakage(const struct db *db);

// Brings the connection's state into the processor's cache, as fiber_name_block does.
void db_preload(const struct db *db);

// Unquoted: the one asked for, or else current_schema().
const char *db_schema(const struct db *db);
// user@host:port/database, of the host that answered.
const char *db_address(const struct db *db);
// The numeric address and the port of that host, or the folder of its Unix socket, in the arena.
char *db_peer_address(const struct db *db, struct arena *arena);
// Whether the peer is a Unix socket or an address of this machine.
bool db_is_local(const struct db *db);
// As server_version_num: 150004. 0 when unknown.
int db_server_version(const struct db *db);
// The process that the peer named at login. A pooler names one of its own invention.
int db_announced_pid(const struct db *db);
// Asks for the process that serves the session.
#define DB_SQL_BACKEND_PID "SELECT /* orderstorm */ pg_catalog.pg_backend_pid() LIMIT 1"
// False with no_prepare: a pooler may then give each transaction another session, so use no SET.
bool db_keeps_session(const struct db *db);

// Pipelined statements: queue any number with db_send, then make one round trip. Without BEGIN,
// the statements of a round trip form one transaction, which commits at its end.

// Known by its address, so it must be static or outlive the connection.
struct db_statement {
    const char *sql;
    enum db_type types[DB_MAX_PARAMETERS]; // of $1, $2 and so on; db_send asserts them
};

// Prepares the statements in one round trip; with no_prepare, only has the server check them.
// On failure the connection is broken.
bool db_prepare(struct db *db, const struct db_statement *const *statements, size_t count,
                int64_t deadline_ns, struct db_error *error);
// Queues a statement, prepared or not, and returns its index in the batch, counted from 0. It does
// not wait, and any failure shows in the round trip.
size_t db_send(struct db *db, const struct db_statement *statement, const struct db_value *values,
               size_t count);
// The same for a CALL whose arguments are $1, $2 and so on: integers, their arrays, numerics,
// texts.
size_t db_send_call(struct db *db, const struct db_statement *call, const struct db_value *values,
                    size_t count);
// Notes that the tables are Citus's. db_send_call then writes the values into the statement,
// because Citus passes a CALL on to a worker only if its arguments are constants.
void db_set_sharded(struct db *db, bool sharded);
bool db_is_sharded(const struct db *db);
// Sends the batch and waits for every answer. The first error skips the rest of the batch, even a
// ROLLBACK, and leaves a transaction that began with BEGIN open: call db_rollback.
bool db_round_trip(struct db *db, int64_t deadline_ns, struct db_error *error);
// The same for a batch that commits, by COMMIT or by having no BEGIN. If no answer comes, the
// failure is DB_COMMIT_UNKNOWN. A COMMIT that the server turned into a rollback fails.
bool db_round_trip_commit(struct db *db, int64_t deadline_ns, struct db_error *error);
// The answer to a statement of the last round trip; NULL if it failed or was skipped. It lasts
// through db_send, until the next call that takes a deadline.
const struct db_rows *db_answer(const struct db *db, size_t index);
// Ends the open transaction; free of charge when there is none. On failure the connection is
// broken.
bool db_rollback(struct db *db, int64_t deadline_ns, struct db_error *error);
// False, as DB_PERMANENT, if a value could not be read as asked since the last check.
bool db_check_reads(struct db *db, struct db_error *error);

// One-off work, with no batch queued. Giving up on it also asks the server to cancel it. A lost
// connection is DB_LOST here even if the statement committed, and so is a server that is out of
// reach.

// One statement, typed by its values. NULL on failure; the rows last as those of db_answer do.
const struct db_rows *db_query(struct db *db, const char *sql, const struct db_value *values,
                               size_t count, int64_t deadline_ns, struct db_error *error);
// Any number of statements without parameters, in one transaction unless they say otherwise. A
// BEGIN may stay open over later calls. VACUUM must stand alone. Rows are dropped.
bool db_script(struct db *db, const char *sql, int64_t deadline_ns, struct db_error *error);
