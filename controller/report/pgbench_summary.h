// A run of scripts in the words of pgbench 18, for the programs that read them. Every line is
// "key: value" or "key = value", and our own follow pgbench's.
#pragma once

#include "common/base/exit_status.h"
#include "common/cli/options.h"
#include "controller/verdict/verdict.h"

#include <stdio.h>

#define PGBENCH_VERSION "18.0"

// The flags that change which lines there are.
struct pgbench_layout {
    bool details_failures;
    bool shows_progress;
};

// `folder` may be NULL. Failures and urgent warnings do not fit this format, so they are logged.
void pgbench_summary_write(const struct verdict *verdict, struct pgbench_layout layout,
                           const struct option_list *rules, const char *folder, FILE *out);
// Whether the run met something that makes pgbench abort a client.
bool pgbench_would_abort(const struct verdict *verdict);
