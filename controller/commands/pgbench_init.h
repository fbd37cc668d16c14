// `orderstorm pgbench -i`, which makes and fills pgbench's tables.
#pragma once

#include "controller/fleet/database.h"

struct pgbench_init_options {
    bool initialize;
    const char *steps;
    uint64_t fillfactor;
    bool quiet;
    bool foreign_keys;
    const char *index_tablespace;
    const char *partition_method;
    uint64_t partitions;
    const char *tablespace;
    bool unlogged_tables;
};

// The option -i, and the options that are valid only with it.
extern const struct option_group pgbench_init_options;

// `scale` and `no_vacuum` are passed separately, because -s and -n also apply to runs. A scale of 0
// means that none was given.
enum exit_status pgbench_init(const struct pgbench_init_options *options, uint64_t scale,
                              bool no_vacuum, struct database_fleet_settings where,
                              struct error *error);
