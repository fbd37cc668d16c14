// Prints the summary of a run of scripts as pgbench 18 would, for programs that parse pgbench's
// output. Every line is "key: value" or "key = value". Lines that only orderstorm has come after
// pgbench's.
#pragma once

#include "common/base/exit_status.h"
#include "common/cli/options.h"
#include "controller/verdict/verdict.h"

#include <stdio.h>

#define PGBENCH_VERSION "18.0"

// Whether --failures-detailed and --progress were given, which change the lines that pgbench
// prints.
struct pgbench_layout {
    bool details_failures;
    bool shows_progress;
};

// Writes the summary. `folder` is the result folder, or NULL. The verdict's failures and urgent
// warnings have no place in pgbench's format, so they are logged.
void pgbench_summary_write(const struct verdict *verdict, struct pgbench_layout layout,
                           const struct option_list *rules, const char *folder, FILE *out);
// Whether the run met something that makes pgbench abort a client.
bool pgbench_would_abort(const struct verdict *verdict);
