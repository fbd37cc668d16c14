// What an SQLSTATE means: the one table that agents act on and that the controller judges by.
#pragma once

#include <stdbool.h>

// For a prepared statement that is missing or doubled. The way to do without them follows.
#define SQLSTATE_POOLER_REMEDY                                                                   \
    "if a pooler in transaction mode is in the way, set its max_prepared_statements (PgBouncer " \
    "1.21 or later), or "

// The remedy of a login for which libpq has no password.
#define NO_PASSWORD_WORDS "give the password in --db, in PGPASSWORD, or in ~/.pgpass on the agents"
// In an agent's refusal of a server on which a job cannot write.
#define READ_ONLY_SERVER_WORDS " is read-only: "

enum sqlstate_action {
    SQLSTATE_FAIL,      // this attempt failed; the next may not
    SQLSTATE_RETRY,     // a conflict: roll back and try again with the same inputs
    SQLSTATE_RECONNECT, // the connection is of no use; another may be
    SQLSTATE_STOP,      // no attempt will succeed until someone changes something
};

struct sqlstate_meaning {
    enum sqlstate_action action;
    bool may_pass;          // it ends when its cause does, so repeating is no reason to give up
    bool comes_with_outage; // to be expected while a server stops, starts or fails over
    bool read_only;         // the server refused to write, so nothing is in doubt
    bool may_be_remote;     // if the session survives, it is about a server behind this one
    const char *remedy;     // NULL if we know none
};

// Of an error in answer to a statement. "" stands for a failure that the server did not report.
struct sqlstate_meaning sqlstate_meaning(const char *sqlstate);
// Of a refusal to open a session. The action is SQLSTATE_RECONNECT or SQLSTATE_STOP.
struct sqlstate_meaning sqlstate_meaning_at_login(const char *sqlstate);
