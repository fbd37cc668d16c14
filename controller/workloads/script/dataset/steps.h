// Turns the steps of `pgbench -i` into tasks for a fleet, and prints pgbench's lines about them on
// standard error.
#pragma once

#include "common/base/text.h"
#include "controller/fleet/fleet.h"

#define INIT_STEP_LETTERS "dtgGvpf"

struct init_plan {
    const char *steps;            // the steps to take, each a letter of INIT_STEP_LETTERS
    Pb__InitPgbenchTables tables; // the fields that describe the tables
    bool is_quiet;
};

// On success, `last_line` holds pgbench's "done in" line. The caller frees it, also after failure.
bool init_steps_run(struct fleet *fleet, const Pb__Database *database, const struct init_plan *plan,
                    struct text *last_line, struct error *error);
