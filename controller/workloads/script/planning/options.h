// The options of a run of pgbench scripts, and the scripts that they name.
#pragma once

#include "common/base/bounds.h"
#include "common/cli/options.h"
#include "common/script/script.h"
#include "controller/workloads/script/planning/data_sets.h"
#include "controller/workloads/script/planning/pgbench_log.h"

// The first line of a script's copy in a result folder, if the copy lacks a password. Such a copy
// is refused, because running it would use the asterisks as the password.
#define HIDDEN_PASSWORDS_NOTE \
    "-- orderstorm hid the passwords in this copy. Put them back, and delete this line."

struct script_settings {
    struct option_list files;
    struct option_list builtins;
    struct option_list defines;
    struct data_options data;
    uint64_t scale; // 0 if not given
    int protocol;   // Pb__QueryProtocol
    uint64_t max_tries;
    bool allow_conflicts;
    bool reconnect;
    uint64_t transactions; // 0 for a timed run
    bool vacuum;
    bool report_per_command;

    // These have no options of their own. The command `orderstorm pgbench` sets them.
    bool times_statements;
    Pb__ErrorPolicy error_policy;
    bool empties_history;
    bool vacuums_accounts;
    bool logs_errors;
    double logged_share;
    struct pgbench_log_settings log;

    // Set by script_settings_load, and living in the arena.
    Pb__ScriptSettings *message; // with a built-in, the planner's survey sets its scale
    Pb__Catalog *catalog;
    uint32_t *weights;
    char **warnings;    // ends with NULL
    char *warning_room; // holds their texts, which may be known only after a --data-query
    bool is_picked_once[MAX_DATA_SETS]; // of the message's data sets
    enum script_effect effect;          // the greatest among the scripts that have a weight
    struct arena arena;
};

extern const struct option_group script_options;

// Whether the user gave any script, so that the run is one of scripts and not TPC-C.
bool script_settings_name_scripts(const struct script_settings *settings);
// Reads and parses the scripts, and logs their warnings. False means wrong usage.
bool script_settings_load(struct script_settings *settings, const struct invocation *invocation,
                          struct error *error);
// Checks the scripts against their data's columns once those are known, and logs their warnings.
bool script_settings_review(const struct script_settings *settings, struct error *error);
// Whether a loaded script is select-only, or has "-- read-only" among its opening comments.
bool script_settings_mark_read_only(const struct script_settings *settings, size_t type);
