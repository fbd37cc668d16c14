// The [group NAME] sections of a settings file. Each group has the settings of a run of its own.
#pragma once

#include "controller/run/settings.h"

struct group_settings {
    struct run_settings run;
    int64_t start_ns; // start_ns and stop_ns count from the start of the measured interval.
    int64_t stop_ns;  // 0 if the group runs until the measured interval ends
    // dbname and user replace those parts of the connection string, unless they are NULL.
    const char *dbname;
    const char *user;
    const char *name;
    const char *place;
    bool has_own_database;
    bool has_own_seed;
    struct invocation invocation;
};

// Whether that option may be set inside a [group NAME] section.
bool group_may_have(const char *name);
bool group_settings_are_given(const struct invocation *invocation);
// Reads and checks the [group NAME] sections. It fills in `run->groups`, and `run->joined_catalog`
// with the transaction types of all groups. Failure means that the user's settings are wrong.
bool group_settings_check(struct run_settings *run, const struct invocation *invocation,
                          struct error *error);
void group_settings_fini(struct run_settings *run);
struct require_scope group_settings_require_scope(const struct run_settings *run);

// A group's settings for the next run. The warm-up, the duration, the seed and the database's name
// are taken from the run's current settings, which a search or a study may have changed. Without
// groups, it returns the run's own settings.
struct run_settings group_settings_in_force(const struct run_settings *run, size_t group);
// The number of groups, which is 1 for a run without any.
size_t group_settings_count(const struct run_settings *run);
// Checks the name of the group or event at index `section` of the invocation's sections. The error
// says why the name is not allowed.
bool section_name_check(const struct invocation *invocation, size_t section, struct error *error);
