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

    // The fields from here to `log` have no options in `run`. Only `orderstorm pgbench` sets them.
    bool times_statements;
    Pb__ErrorPolicy error_policy;
    bool empties_history;
    bool vacuums_accounts;
    bool logs_errors;
    double logged_share;
    struct pgbench_log_settings log;

    // script_settings_load sets the remaining fields, whose memory belongs to `arena`.
    // With a built-in script, its scale is read from the database later.
    Pb__ScriptSettings *message;
    Pb__Catalog *catalog;
    uint32_t *weights;
    char **warnings;    // ends with NULL
    char *warning_room; // room for the warnings' texts, which may come only after a --data-query
    // For each data set, whether a \pick uses each of its rows only once.
    bool is_picked_once[MAX_DATA_SETS];
    // The greatest effect, such as writing, of any script whose weight is not 0.
    enum script_effect effect;
    struct arena arena;
};

extern const struct option_group script_options;

// Whether the user gave any script, so that the run is one of scripts and not TPC-C.
bool script_settings_name_scripts(const struct script_settings *settings);
// Reads and parses the scripts, and logs their warnings. Returns false if a script or an option is
// invalid.
bool script_settings_load(struct script_settings *settings, const struct invocation *invocation,
                          struct error *error);
// Checks the scripts against their data's columns once those are known, and logs their warnings.
bool script_settings_review(const struct script_settings *settings, struct error *error);
// Whether a loaded script is select-only, or has "-- read-only" among its opening comments.
bool script_settings_mark_read_only(const struct script_settings *settings, size_t type);
