// The settings of `orderstorm run`, which pgbench's command line fills in too.
#pragma once

#include "controller/report/output.h"
#include "controller/run/settings.h"

struct run_command_settings {
    struct run_settings run;
    struct output_settings output;
    const char *out;
    uint64_t repeat;
    bool dry_run;
    bool keeps_no_result; // write no result folder; only `orderstorm pgbench` sets this
    bool has_measured;    // the command sets this once the run has begun and has figures
};
