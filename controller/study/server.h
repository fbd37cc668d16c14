// What a study asks of the database between its runs. Agents do the work, and each call has a
// deadline and ends early on Ctrl-C.
#pragma once

#include "common/cli/options.h"
#include "controller/fleet/fleet.h"

// Waits until every endpoint accepts a login, and is writable if the workload writes. This is
// needed after a restart.
bool study_await_server(struct fleet *fleet, const Pb__Database *database, int64_t timeout_ns,
                        struct error *error);

// A copy of the database. Only one that carries the study's token is ever dropped.
struct study_copy {
    const Pb__Database *original;
    const char *name;
    const char *token;
    struct option_list prepare_sql;
};

// Finds what would make study_make_copy fail: rights, other sessions, a name that is taken.
bool study_check_copy(struct fleet *fleet, const struct study_copy *copy, struct error *error);
// Copies, prepares the copy, and checkpoints. A Database whose `database_name` is the copy's name
// reaches it.
bool study_make_copy(struct fleet *fleet, const struct study_copy *copy, struct error *error);
// Succeeds also if there is no copy. Unlike the other calls, it still works after Ctrl-C.
bool study_drop_copy(struct fleet *fleet, const struct study_copy *copy, struct error *error);
