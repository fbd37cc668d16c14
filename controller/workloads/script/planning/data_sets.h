// The data sets of --data and --data-query. Each source is read once and sent to each agent once,
// however many groups, variants and runs use it. The rows stay in memory until the program ends.
#pragma once

#include "common/cli/options.h"
#include "controller/fleet/fleet.h"
#include "journal.pb-c.h"

struct data_options {
    struct option_list files;
    struct option_list queries;
};

extern const struct option_group data_options;

// Adds the name of each --data and --data-query, with its path or query, to the message. It reads
// no rows yet. Returns false if an option is invalid.
bool data_sets_name(const struct data_options *options, Pb__ScriptSettings *message,
                    struct arena *arena, struct error *error);
// Reads the file of each --data, and adds its column names, row count and digest to the message.
// Returns false if a file cannot be read or is invalid.
bool data_sets_read_files(Pb__ScriptSettings *message, struct error *error);
// Whether some set still has no columns, because its query has not run yet.
bool data_sets_await_query(const Pb__ScriptSettings *message);
bool data_sets_run_queries(Pb__ScriptSettings *message, struct fleet *fleet,
                           const Pb__Database *database, struct error *error);
// Sends each data set to the agents that run clients of this workload and do not have it yet.
bool data_sets_send(const Pb__Header *header, struct fleet *fleet, struct error *error);
