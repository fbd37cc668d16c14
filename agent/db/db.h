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
    DB_OTHER,          // this attempt failed, but the next one may succeed
};

// Why a healthy server or pooler ended the session on purpose. That does not count as an outage.
enum db_dismissal {
    DB_NOT_DISMISSED,
    DB_DISMISSED_IDLE,
    // It forbids the statement that was sent, and will do so on any connection.
    DB_DISMISSED_FOR_STATEMENT,
};

// After DB_LOST and DB_ABANDONED the connection is always broken. It is also broken after
// DB_COMMIT_UNKNOWN, unless the missing answer was one that the server expected from another node.
struct db_error {
    enum db_failure kind;
    bool gave_up; // we stopped waiting (deadline or cancellation); the server did not fail
    enum db_dismissal dismissal;
    char sqlstate[6];   // empty when the server gave none
    struct error error; // one line, without passwords, and without values of rows or parameters
    // The full message, if `error` leaves part of it out because it may quote data. It may be shown
    // on the terminal, but never written to a file.
    char withheld[512];
};

// Returns the full message, including the withheld part. Use it for a failure that ends a command
// before there is a result to store it in.
struct error db_error_for_terminal(const struct db_error *error);
// Returns whether the error is a retryable conflict. That includes a conflict with a standby's
// recovery that ended the session or refused the login.
bool db_met_conflict(const struct db_error *error);

enum {
    // How many times in a row a login or a simple query is retried after a conflict.
    DB_MOST_CONFLICTS = 100
};

struct db;
struct db_rows; // the answer to a statement; rows.h reads it

// What a login to an endpoint has learned, which makes the next login cheaper. Initialise it with
// {0}, and use it for only one job on one loop.
struct db_login_memory {
    // The connection string for libpq; NULL until a login has succeeded. The owner of this struct
    // frees it.
    char *string;
    bool only_writable;
    int64_t connect_timeout_ns;
    uint32_t given_socket_options;
    uint32_t asking_steps; // see quick_steps.h
    uint32_t quick_steps;
    // Set by the owner while logins succeed and no connection has been lost. A login then skips its
    // test query, unless there is a pooler.
    bool is_serving;
};

// Tries each host of the endpoint in turn. Fails as DB_PERMANENT (the string, the credentials, the
// database's name), DB_LOST (worth another try) or DB_ABANDONED. Keeps no pointer to `database`.
// With must_write, a read-only server is DB_LOST, unless the endpoint is a replica (endpoint.h).
struct db *db_connect(const Pb__Database *database, size_t endpoint, int64_t deadline_ns,
                      struct db_error *error);
// Does what db_connect does, but fails as DB_ABANDONED if a pooler keeps the first query queued for
// longer than `queue_limit_ns`. A limit of 0 means none. `memory` may be NULL, here and in
// db_log_in.
struct db *db_connect_unless_queued(const Pb__Database *database, size_t endpoint,
                                    struct db_login_memory *memory, int64_t queue_limit_ns,
                                    int64_t deadline_ns, struct db_error *error);
// Only logs in, without the queries that db_connect sends afterwards. SQL on this connection cannot
// use {schema}.
struct db *db_log_in(const Pb__Database *database, size_t endpoint, struct db_login_memory *memory,
                     int64_t deadline_ns, struct db_error *error);
// Asks the server whether it is read-only. If it is, or if no answer comes, this breaks the
// connection, fills `error` as DB_LOST and returns true.
bool db_close_if_read_only(struct db *db, struct db_error *error);
// Closes the connection without waiting. The server rolls back any open transaction. `db` may be
// NULL.
void db_close(struct db *db);

// Returns whether the connection is broken, in which case it can only be closed. This also notices
// when the server has closed an idle connection. It makes a system call only if data has arrived
// since the last read.
bool db_is_broken(struct db *db);
// Returns why the connection broke, or NULL if no breakage has been noticed. The error is valid
// until the connection is closed.
const struct db_error *db_breakage(const struct db *db);

// Brings the connection's state into the processor's cache, as fiber_name_block does.
void db_preload(const struct db *db);

// Returns the schema's name without quotes: the one that was requested, or else current_schema().
const char *db_schema(const struct db *db);
// Returns "user@host:port/database" for the host that accepted the connection.
const char *db_address(const struct db *db);
// Returns that host's numeric address and port, or the folder of its Unix socket. The text is
// allocated in the arena.
char *db_peer_address(const struct db *db, struct arena *arena);
// Whether the peer is a Unix socket or an address of this machine.
bool db_is_local(const struct db *db);
// Returns the version in the form of server_version_num, such as 150004, or 0 if it is unknown.
int db_server_version(const struct db *db);
// Returns the backend's process ID as announced at login. A pooler announces a made-up one.
int db_announced_pid(const struct db *db);
// Asks for the process that serves the session.
#define DB_SQL_BACKEND_PID "SELECT /* orderstorm */ pg_catalog.pg_backend_pid() LIMIT 1"
// Returns whether all transactions on this connection run in the same server session. That is false
// with no_prepare, because a transaction pooler may switch sessions, and then SET must not be used.
bool db_keeps_session(const struct db *db);

// Pipelined statements: queue any number with db_send, then make one round trip. Without BEGIN,
// the statements of a round trip form one transaction, which commits at its end.

// A statement is identified by the address of this struct, so the struct must be static or outlive
// the connection.
struct db_statement {
    const char *sql;
    // The types of $1, $2 and so on; db_send asserts that its values match.
    enum db_type types[DB_MAX_PARAMETERS];
};

// Prepares the statements in one round trip; with no_prepare, only has the server check them.
// On failure the connection is broken.
bool db_prepare(struct db *db, const struct db_statement *const *statements, size_t count,
                int64_t deadline_ns, struct db_error *error);
// Queues a statement, prepared or not, and returns its index in the batch, counted from 0. It does
// not wait, and any failure shows in the round trip.
size_t db_send(struct db *db, const struct db_statement *statement, const struct db_value *values,
               size_t count);
// Does what db_send does, for a CALL whose arguments are $1, $2 and so on. They may be integers,
// arrays of integers, numerics or texts.
size_t db_send_call(struct db *db, const struct db_statement *call, const struct db_value *values,
                    size_t count);
// Notes that the tables are Citus's. db_send_call then writes the values into the statement,
// because Citus passes a CALL on to a worker only if its arguments are constants.
void db_set_sharded(struct db *db, bool sharded);
bool db_is_sharded(const struct db *db);
// Sends the batch and waits for every answer. The first error skips the rest of the batch, even a
// ROLLBACK, and leaves a transaction that began with BEGIN open: call db_rollback.
bool db_round_trip(struct db *db, int64_t deadline_ns, struct db_error *error);
// Does what db_round_trip does, for a batch that commits: one that has a COMMIT, or has no BEGIN.
// If no answer comes, it fails as DB_COMMIT_UNKNOWN. It also fails if the server answers the COMMIT
// with a rollback.
bool db_round_trip_commit(struct db *db, int64_t deadline_ns, struct db_error *error);
// Returns the rows of one statement of the last round trip, or NULL if that statement failed or was
// skipped. They stay valid across db_send, until the next call of a function that takes a deadline.
const struct db_rows *db_answer(const struct db *db, size_t index);
// Rolls back the open transaction, and sends nothing if there is none. On failure the connection is
// broken.
bool db_rollback(struct db *db, int64_t deadline_ns, struct db_error *error);
// Fails as DB_PERMANENT if a function of rows.h has met a missing value or a wrong type since the
// last check.
bool db_check_reads(struct db *db, struct db_error *error);

// The functions below run one-off SQL, and must not be called while a batch is queued. If they stop
// waiting, they also ask the server to cancel the statement. They report a lost connection as
// DB_LOST even if the statement may have committed, and they report an unreachable node of a
// cluster as DB_LOST too.

// Runs one statement, whose parameters take their types from `values`. Returns NULL on failure. The
// rows stay valid for as long as those of db_answer do.
const struct db_rows *db_query(struct db *db, const char *sql, const struct db_value *values,
                               size_t count, int64_t deadline_ns, struct db_error *error);
// Runs any number of statements without parameters, and discards their rows. They form one
// transaction unless they contain BEGIN or COMMIT. A transaction that they begin may stay open
// across later calls. VACUUM must be the only statement.
bool db_script(struct db *db, const char *sql, int64_t deadline_ns, struct db_error *error);
