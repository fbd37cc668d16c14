// Makes one run, from its plan to its finished result folder, on a fleet of agents that has already
// been started.
#pragma once

#include "controller/report/result.h"
#include "controller/run/testbed.h"

// A callback that sees each record after it has been journaled. If it returns a text, the run stops
// early as hopeless, with that text as the reason. If it returns NULL, the run goes on.
struct run_watcher {
    const char *(*on_record)(void *context, const struct summary *summary,
                             const Pb__Record *record);
    void *context;
};

struct run_request {
    const struct run_settings *settings;
    // The source of the command line and the settings that the result records.
    const struct invocation *invocation;
    struct result *result;      // fresh from result_create
    struct run_watcher watcher; // optional
    // No run follows on this fleet, so its agents may exit while the result's files are written.
    bool is_last;
};

struct run_outcome {
    // The run began, so result_summary has its figures, whatever `status` is.
    bool measured;
    // STATUS_DONE means that the run ended, and leaves it to the caller to judge it. The testbed
    // can then be used for another run, unless an agent was lost. STATUS_USAGE and STATUS_FAILED
    // come with an error.
    enum exit_status status;
};

// Makes one run. The result records the testbed's description of the servers and the data, so call
// testbed_survey again before each further run.
struct run_outcome run_execute(const struct testbed *testbed, const struct run_request *request,
                               struct error *error);

// Prints the plan and does the preflight, but changes nothing in the database.
enum exit_status run_rehearse(const struct testbed *testbed, const struct run_settings *settings,
                              const struct invocation *invocation, struct error *error);
