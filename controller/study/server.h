// What a study asks of the database between its runs. Agents do the work, and each call has a
// deadline and ends early on Ctrl-C.
#pragma once

#include "common/cli/options.h"
#include "controller/fleet/fleet.h"

// Waits until every endpoint accepts a login, and is writable if the workload writes. This is
// needed after a restart.
bool study_await_server(struct fleet *fleet, const Pb__Database *database, int64_t timeout_ns,
                        struct error *error);

// Describes the copy of the database that --fresh-copy makes for a run. The copy is marked with
// `token`, which identifies the study, and a database without that mark is never dropped.
struct study_copy {
    const Pb__Database *original;
    const char *name;
    const char *token;
    struct option_list prepare_sql;
};

// Checks beforehand that the copy can be made. It fails if the user lacks the rights, if other
// sessions are connected to the original, or if the copy's name is taken.
bool study_check_copy(struct fleet *fleet, const struct study_copy *copy, struct error *error);
// Copies the original database, runs the `prepare_sql` statements in the copy, and then forces a
// checkpoint. To connect to the copy, set `database_name` in a Pb__Database to the copy's name.
bool study_make_copy(struct fleet *fleet, const struct study_copy *copy, struct error *error);
// Drops the copy, and succeeds also if there is none. Unlike the other calls, it still works after
// Ctrl-C.
bool study_drop_copy(struct fleet *fleet, const struct study_copy *copy, struct error *error);
