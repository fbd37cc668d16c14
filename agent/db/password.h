// The password that the controller's --password-command last printed. It overrides any other. An
// agent serves one job at a time, so there is one. Any thread may call these.
#pragma once

#include "agent/db/db.h"
#include "common/base/text.h"

// NULL forgets it. `is_stale`: the command has failed since it printed this one.
void db_password_set(const char *password, bool is_stale);
// True once after a login was refused: the controller should then be asked for another.
bool db_password_take_request(void);

// Whether the login failed in a way that another password may mend.
bool db_password_was_refused(const struct db_error *error);

// The rest is private to the database layer.

// Adds the password, if there is one, to a keyword string.
void db_password_add(struct text *string);

// One login's renewals. Begin before its first try.
struct password_renewal {
    uint64_t changes_seen;
    unsigned requests;
};

struct password_renewal db_password_begin_login(void);
// Call when a try has failed. True once there is another password to try. A refusal becomes
// DB_LOST while the command fails or has not answered. Waits.
bool db_password_renew(struct password_renewal *renewal, int64_t deadline_ns,
                       struct db_error *error);
