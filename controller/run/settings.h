// The options that describe one run, for every command that makes runs.
#pragma once

#include "common/base/bounds.h"
#include "controller/fleet/database.h"
#include "controller/launch/settings.h"
#include "controller/live/settings.h"
#include "controller/run/event_settings.h"
#include "controller/run/rate_settings.h"
#include "controller/verdict/require.h"
#include "controller/workloads/planning/planner.h"
#include "controller/workloads/script/planning/options.h"
#include "controller/workloads/tpcc/planning/options.h"

#include <stddef.h>

enum loss_policy {
    LOSS_STOPS_RUN,
    LOSS_IS_BORNE,
};

struct run_settings {
    struct option_list rules; // The --require rules that the command checks for this run.
    const struct workload_planner *planner; // set by run_settings_check; NULL with groups
    uint64_t units; // the number of warehouses; 0 for all that the database holds
    int64_t warmup_ns;
    int64_t duration_ns;
    int64_t drain_limit_ns;
    uint64_t connections; // 0 for the default
    uint64_t seed;
    // Set by run_settings_check if --seed was given. Otherwise each run draws its own seed.
    bool seed_given;
    int64_t simulated_ns; // 0 for a real database
    int routing;          // Pb__Routing
    bool allow_outages;
    bool allow_lost_commits;
    double allowed_failure_percent;
    int on_agent_loss; // enum loss_policy
    // Set by run_settings_check: whether any transactions go to replicas, and which types.
    bool uses_replicas;
    bool for_replicas[MAX_TRANSACTION_TYPES];
    bool may_write_unseen; // It is not known whether the workload writes or only reads.
    // run_settings_check sets the next fields. In a run with groups, this struct's own workload
    // settings are only the groups' defaults.
    size_t group_count; // 0 for a run without groups
    struct group_settings *groups;
    Pb__Catalog *joined_catalog; // with the types of all groups
    bool is_group;
    // The name of the group whose rate a search will choose. The search sets it before
    // run_settings_check.
    const char *varied_group;
    struct event_settings events;
    const char *metrics;
    const char *label;
    struct option_list tags;
    struct option_list assignments; // the NAME=VALUE items of --set
    struct arena arena;
    struct rate_settings rate;
    struct tpcc_settings tpcc;
    struct script_settings script;
    struct view_settings view;
    struct database_settings database;
    struct fleet_settings fleet;
};

extern const struct option_group phase_options, driving_options, fault_options, label_options,
    metrics_options, session_options;

// Options that only `orderstorm study` has. Other commands that make runs refuse them in a settings
// file, because ignoring them would silently change what the run does.
extern const struct option_refusal study_option_refusals[];

#define RUN_BINDING(group, offset, field)                         \
    {                                                             \
        &(group), (offset) + offsetof(struct run_settings, field) \
    }
// The option bindings for a struct run_settings at `offset` in a command's settings, in the order
// of the help.
#define RUN_OPTION_BINDINGS(offset)                                                                \
    RUN_BINDING(tpcc_size_options, offset, units), {&phase_options, (offset)},                     \
        RUN_BINDING(rate_options, offset, rate), RUN_BINDING(tpcc_options, offset, tpcc),          \
        {&driving_options, (offset)}, RUN_BINDING(script_options, offset, script),                 \
        RUN_BINDING(data_options, offset, script.data),                                            \
        RUN_BINDING(database_options, offset, database),                                           \
        RUN_BINDING(replica_options, offset, database), RUN_BINDING(fleet_options, offset, fleet), \
        RUN_BINDING(watch_options, offset, fleet), RUN_BINDING(event_options, offset, events),     \
        {&fault_options, (offset)}, {&label_options, (offset)},                                    \
        RUN_BINDING(tpcc_log_options, offset, tpcc), {&metrics_options, (offset)},                 \
        RUN_BINDING(view_options, offset, view)

// Checks the settings and reads any scripts. Failure means that the user's settings are wrong. Call
// run_settings_fini afterwards, also after failure.
bool run_settings_check(struct run_settings *settings, const struct invocation *invocation,
                        struct error *error);
void run_settings_fini(struct run_settings *settings);
// Whether the run sends scripts, and not TPC-C. It may be called before run_settings_check.
bool run_settings_use_scripts(const struct run_settings *settings);
// Whether the option applies to the chosen workload. It is false for a TPC-C option in a run of
// scripts, and the other way round.
bool run_settings_have_option(const struct run_settings *settings, const char *name);
// The figures that --require rules may name. The settings must have been checked.
struct require_scope run_settings_require_scope(const struct run_settings *settings);
// Changes settings that have already been checked so that they run at a constant rate of `tps`.
// With 0, transactions run back to back.
void run_settings_use_rate(struct run_settings *settings, double tps);
// Returns the chosen workload's own part of the settings, which is what its planner's hooks take.
const void *run_settings_of_workload(const struct run_settings *settings);
