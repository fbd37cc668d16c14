// Makes one run after another on one testbed, for `run --repeat`, searches and studies.
#pragma once

#include "controller/run/run.h"

struct series_turn {
    const char *path; // the path of the run's result folder
    const struct run_settings *settings;
    const struct invocation *invocation;
    struct run_watcher watcher; // optional
    bool is_surveyed; // testbed_survey has just inspected the database, so it need not run again
};

// The callbacks by which --repeat, a search or a study chooses its runs and takes their results.
struct series_hooks {
    void *context;
    // Chooses the next run and readies the database for it. It leaves the turn zeroed once the
    // series is over.
    bool (*begin_turn)(void *context, struct series_turn *turn, struct error *error);
    // Receives the result of a run that got as far as starting. `flaw` is NULL if the run is
    // complete, whether sound or not. Otherwise it is a clause on why the run was cut short, and
    // the series ends with the status that this returns.
    enum exit_status (*take_run)(void *context, const struct result *result, const char *flaw,
                                 struct error *error);
    // This is called after each begin_turn, even if that or the run failed, but not once the series
    // is over. It returns the status to use in place of `status`. It may be NULL.
    enum exit_status (*end_turn)(void *context, enum exit_status status, struct error *error);
};

// Makes runs until `begin_turn` has no more, and then returns STATUS_DONE. Any other status ends
// the series early.
enum exit_status series_make_runs(const struct series_hooks *series, struct testbed *testbed,
                                  struct error *error);
