// Private to the database layer: turns what libpq and the server say into a db_error.
#pragma once

#include "agent/db/db.h"

#include <libpq-fe.h>

// The prefix of the names under which a user's statements are prepared.
#define USER_STATEMENT_PREFIX "os_"

// Fills `error` with that kind and message. Always returns false, so that a caller can return its
// result.
bool classify_as(struct db_error *error, enum db_failure kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Returns whether the result is an error that makes the connection unusable, which is classified as
// DB_LOST.
bool classify_ends_session(const PGresult *result);
void classify_result(struct db_error *error, const PGresult *result);

// What an error tells about a failure of another server that ours depends on, such as a worker node
// of a cluster.
enum remote_failure {
    REMOTE_NONE,
    REMOTE_UNREACHED,   // the other server could not be reached, so it did nothing
    REMOTE_INTERRUPTED, // contact was lost during a request, which it may have carried out
};

// Unless this returns REMOTE_NONE, it fills `error` as DB_UNREACHABLE. Our own session is still
// usable in that case.
enum remote_failure classify_remote_failure(struct db_error *error, const PGresult *result);
// Classifies an error from a user's SQL, which can raise any SQLSTATE on purpose. So the error is
// DB_LOST only if the session has ended or the outcome is in doubt, and it is never DB_PERMANENT.
// `user_sql` is the statement as written in the script.
void classify_user_result(struct db_error *error, const PGresult *result, const char *user_sql);

// How far a failed login got. This decides how the failure is classified when the server gave no
// SQLSTATE.
enum login_phase {
    LOGIN_BAD_SETTINGS, // libpq made no attempt
    LOGIN_UNREACHED,    // no server was there
    LOGIN_TURNED_AWAY,  // the peer answered, and then refused or hung up
    LOGIN_DISTRUSTED,   // the server was willing, but libpq rejected it, as for a bad certificate
    LOGIN_NO_PASSWORD,
    LOGIN_WRONG_ROLE, // the login worked, but the server is not what target_session_attrs asks for
};

// Classifies a failed login. `message` is libpq's error message in its verbose form.
void classify_refusal(struct db_error *error, const char *message, enum login_phase phase);
// When a server ends an idle session, it sends an error that libpq delivers as a notice. If
// `notice` is such an error, this fills `error` and returns true.
bool classify_farewell(struct db_error *error, const PGresult *notice);
