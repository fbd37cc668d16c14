// The workloads that a run or a group can have. Only here does this folder know which there are.
#pragma once

#include "controller/run/settings.h"

struct registered_workload {
    const struct workload_planner *planner;
    size_t settings_offset; // of the planner's own, in a struct run_settings
    // Whether the options choose it. The first row for which that holds is taken.
    bool (*is_chosen)(const struct run_settings *settings);
    bool (*owns_option)(const char *name); // true for the options that only this workload takes
    // The rest of the error for one of its options that is given to another workload.
    const char *foreign_option_advice;
    // False means wrong usage, for both.
    bool (*check)(struct run_settings *settings, const struct invocation *invocation,
                  struct error *error);
    // Fits one of a run's checked groups in with the others. It may be NULL.
    bool (*join_groups)(struct group_settings *groups, size_t count, size_t index,
                        struct error *error);
    bool (*route_to_replicas)(struct run_settings *settings, struct error *error);
    const char *why_none_go_to_replicas;
    struct require_scope (*require_scope)(const struct run_settings *settings);
    // It runs the user's SQL, and so leaves the session's encoding, isolation level and schema
    // alone.
    bool sends_users_sql;
};

const struct registered_workload *registry_choose(const struct run_settings *settings);
// The workload that owns the option, or NULL if all take it.
const struct registered_workload *registry_owner_of(const char *option);
