// The table of workloads that a run or a group can have. Code in controller/run learns which
// workloads exist only from this table.
#pragma once

#include "controller/run/settings.h"

struct registered_workload {
    const struct workload_planner *planner;
    // Where the workload's own settings lie within a struct run_settings.
    size_t settings_offset;
    // Whether the user's options select this workload. The first row for which it returns true is
    // used.
    bool (*is_chosen)(const struct run_settings *settings);
    // True for the options that only this workload takes.
    bool (*owns_option)(const char *name);
    // The text that follows an option's name in the error when one of those options is given with
    // another workload.
    const char *foreign_option_advice;
    // Checks the settings for this workload. If this hook or join_groups fails, the user's settings
    // are wrong.
    bool (*check)(struct run_settings *settings, const struct invocation *invocation,
                  struct error *error);
    // Called for the group at `index` once all groups have been checked, to resolve or refuse
    // conflicts with the other groups. It may be NULL.
    bool (*join_groups)(struct group_settings *groups, size_t count, size_t index,
                        struct error *error);
    bool (*route_to_replicas)(struct run_settings *settings, struct error *error);
    const char *why_none_go_to_replicas;
    struct require_scope (*require_scope)(const struct run_settings *settings);
    // The workload runs the user's own SQL, and so leaves the session's encoding, isolation level
    // and schema alone.
    bool sends_users_sql;
};

const struct registered_workload *registry_choose(const struct run_settings *settings);
// Returns the only workload that takes this option, or NULL if every workload takes it.
const struct registered_workload *registry_owner_of(const char *option);
