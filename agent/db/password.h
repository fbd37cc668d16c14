// Holds the password that the controller's --password-command printed last. It overrides a password
// from any other source. An agent serves one job at a time, so there is a single password. Any
// thread may call these functions.
#pragma once

#include "agent/db/db.h"
#include "common/base/text.h"

// Sets the password, or clears it if `password` is NULL. `is_stale` says that the command has
// failed since it printed this password.
void db_password_set(const char *password, bool is_stale);
// Returns true once after a login was refused. The caller should then ask the controller for a new
// password.
bool db_password_take_request(void);

// Returns whether the login failed in a way that a new password might fix.
bool db_password_was_refused(const struct db_error *error);

// The rest is private to the database layer.

// Adds the password, if there is one, to a keyword string.
void db_password_add(struct text *string);

// Tracks the password renewals of one login. Get it from db_password_begin_login before the first
// attempt.
struct password_renewal {
    uint64_t changes_seen;
    unsigned requests;
};

struct password_renewal db_password_begin_login(void);
// Call this when a login attempt has failed. It waits for a new password if that might help, and
// returns true when there is one to try. While the password command is failing or has not answered,
// a refused login is reclassified as DB_LOST, so that it is retried later.
bool db_password_renew(struct password_renewal *renewal, int64_t deadline_ns,
                       struct db_error *error);
