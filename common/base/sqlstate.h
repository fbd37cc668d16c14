// What each SQLSTATE means. The agents use this table to decide what to do about an error, and the
// controller uses it to judge the run.
#pragma once

#include <stdbool.h>

#define SQLSTATE_UNDEFINED_TABLE "42P01"

// The start of the remedy for a prepared statement that is missing or already exists. The caller
// appends how to turn prepared statements off.
#define SQLSTATE_POOLER_REMEDY                                                                   \
    "if a pooler in transaction mode is in the way, set its max_prepared_statements (PgBouncer " \
    "1.21 or later), or "

// The remedy for a login that needs a password when libpq has none.
#define NO_PASSWORD_WORDS "give the password in --db, in PGPASSWORD, or in ~/.pgpass on the agents"
// An agent's error contains these words when a job that writes meets a read-only server. The
// controller looks for them.
#define READ_ONLY_SERVER_WORDS " is read-only: "

enum sqlstate_action {
    SQLSTATE_FAIL,      // this attempt failed, but the next one may succeed
    SQLSTATE_RETRY,     // a conflict: roll back and try again with the same inputs
    SQLSTATE_RECONNECT, // this connection is unusable, but a new one may work
    SQLSTATE_STOP,      // no attempt will succeed until someone changes something
};

struct sqlstate_meaning {
    enum sqlstate_action action;
    bool may_pass; // the error is transient, so many in a row are no reason to stop the run
    bool comes_with_outage; // to be expected while a server stops, starts or fails over
    bool read_only;         // the server refused to write, so nothing is in doubt
    // If the session survives it, the error concerns another server behind this one.
    bool may_be_remote;
    const char *remedy; // NULL if we know none
};

// Returns the meaning of an error that answered a statement. The SQLSTATE "" stands for a failure
// that the server did not report.
struct sqlstate_meaning sqlstate_meaning(const char *sqlstate);
// Returns the meaning of an error that refused a login. Its action is SQLSTATE_RECONNECT or
// SQLSTATE_STOP.
struct sqlstate_meaning sqlstate_meaning_at_login(const char *sqlstate);
