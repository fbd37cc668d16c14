// Private to the database layer: turns what libpq and the server say into a db_error.
#pragma once

#include "agent/db/db.h"

#include <libpq-fe.h>

// Begins the names under which a user's statements are prepared.
#define USER_STATEMENT_PREFIX "os_"

// Returns false.
bool classify_as(struct db_error *error, enum db_failure kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Whether the result is an error after which the connection is of no use: DB_LOST.
bool classify_ends_session(const PGresult *result);
void classify_result(struct db_error *error, const PGresult *result);

// What an error says of another server, such as a cluster's worker, that ours relies on.
enum remote_failure {
    REMOTE_NONE,
    REMOTE_UNREACHED,   // it was asked nothing
    REMOTE_INTERRUPTED, // it may have done what it was asked
};

// Unless the answer is REMOTE_NONE, the session goes on and `error` is filled as DB_UNREACHABLE.
enum remote_failure classify_remote_failure(struct db_error *error, const PGresult *result);
// For a user's SQL, which can raise any code: DB_LOST only if the session has ended or the outcome
// is in doubt, and never DB_PERMANENT. `user_sql` is the statement as its script has it.
void classify_user_result(struct db_error *error, const PGresult *result, const char *user_sql);

// How far a failed login got, which decides what it means when no server gave an SQLSTATE.
enum login_phase {
    LOGIN_BAD_SETTINGS, // libpq made no attempt
    LOGIN_UNREACHED,    // no server was there
    LOGIN_TURNED_AWAY,  // the peer answered, and then refused or hung up
    LOGIN_DISTRUSTED,   // it would have gone on, but libpq would not
    LOGIN_NO_PASSWORD,
    LOGIN_WRONG_ROLE, // logged in, but not to what target_session_attrs asks for
};

// `message` is libpq's verbose account of the login.
void classify_refusal(struct db_error *error, const char *message, enum login_phase phase);
// A server that ends an idle session sends its reason, which libpq takes for a notice. False for
// any other notice.
bool classify_farewell(struct db_error *error, const PGresult *notice);
