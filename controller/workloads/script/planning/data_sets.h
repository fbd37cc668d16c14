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

// Lists the sets in the message, still without their columns. False means wrong usage, here and in
// the next.
bool data_sets_name(const struct data_options *options, Pb__ScriptSettings *message,
                    struct arena *arena, struct error *error);
bool data_sets_read_files(Pb__ScriptSettings *message, struct error *error);
// Whether a query has yet to give a set its columns.
bool data_sets_await_query(const Pb__ScriptSettings *message);
bool data_sets_run_queries(Pb__ScriptSettings *message, struct fleet *fleet,
                           const Pb__Database *database, struct error *error);
// To those agents of the header that have a share and lack them.
bool data_sets_send(const Pb__Header *header, struct fleet *fleet, struct error *error);
