// The options that describe one run, for every command that makes runs.
#pragma once

#include "common/tpcc/tpcc.h"
#include "controller/fleet/database.h"
#include "controller/launch/settings.h"
#include "controller/live/settings.h"
#include "run.pb-c.h"

#include <stddef.h>

enum loss_policy {
    LOSS_STOPS_RUN,
    LOSS_IS_BORNE,
};

struct run_settings {
    uint64_t warehouses; // 0 for all that are loaded
    int64_t warmup_ns;
    int64_t duration_ns;
    int64_t drain_limit_ns;
    uint64_t connections; // 0 for the default
    double wait_scale;
    int sql;                          // Pb__SqlMode
    int isolation;                    // Pb__Isolation
    const char *mix;                  // NULL for the standard's deck
    uint32_t deck[TRANSACTION_TYPES]; // set from that by run_settings_check
    uint64_t seed;
    bool seed_given;      // set by run_settings_check; otherwise each run draws its own
    int64_t simulated_ns; // 0 for a real database
    int routing;          // Pb__Routing
    bool allow_outages;
    int on_agent_loss; // enum loss_policy
    bool delivery_log;
    const char *metrics;
    const char *label;
    struct view_settings view;
    struct database_settings database;
    struct fleet_settings fleet;
};

extern const struct option_group workload_options;
extern const struct option_group fault_options;
extern const struct option_group recording_options;

// The option bindings for a struct run_settings at `offset` in a command's settings.
#define RUN_OPTION_BINDINGS(offset)                                              \
    {&workload_options, (offset)},                                               \
        {&database_options, (offset) + offsetof(struct run_settings, database)}, \
        {&fleet_options, (offset) + offsetof(struct run_settings, fleet)},       \
        {&fault_options, (offset)}, {&recording_options, (offset)},              \
    {                                                                            \
        &view_options, (offset) + offsetof(struct run_settings, view)            \
    }

// False means wrong usage.
bool run_settings_check(struct run_settings *settings, const struct invocation *invocation,
                        struct error *error);
// Whether the waits and the mix are the standard's, so that a run has an efficiency.
bool run_settings_are_standard(const struct run_settings *settings);
