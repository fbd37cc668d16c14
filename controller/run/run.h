// One run on a testbed, from its plan to its finished result folder.
#pragma once

#include "controller/report/result.h"
#include "controller/run/testbed.h"

// Sees each record after the journal has. Returning a reason stops the run as hopeless; NULL lets
// it go on.
struct run_watcher {
    const char *(*on_record)(void *context, const struct summary *summary,
                             const Pb__Record *record);
    void *context;
};

struct run_request {
    const struct run_settings *settings;
    const struct invocation *invocation; // for the command and the settings that the result repeats
    struct result *result;               // fresh from result_create
    struct run_watcher watcher;          // optional
    bool is_last; // the fleet has no further use, so its agents exit while the files are written
};

struct run_outcome {
    bool measured; // the run began, so result_summary has its figures, whatever the status
    // STATUS_DONE leaves the verdict to the caller, and the testbed fit for another run unless an
    // agent was lost. STATUS_USAGE and STATUS_FAILED come with an error.
    enum exit_status status;
};

// Makes one run. The result records the testbed's description of the servers and the data, so call
// testbed_survey again before each further run.
struct run_outcome run_execute(const struct testbed *testbed, const struct run_request *request,
                               struct error *error);

// Prints the plan and does the preflight, but changes nothing in the database.
enum exit_status run_rehearse(const struct testbed *testbed, const struct run_settings *settings,
                              const struct invocation *invocation, struct error *error);
