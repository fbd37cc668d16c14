// A scenario that has been played by all of its agents: the list of every single transaction, and
// the journal that the controller would have written.
#pragma once

#include "controller/figures/summary.h"
#include "tests/unit/oracle/model.h"

struct played_run {
    struct scenario scenario;
    struct transaction_list transactions; // in no order
    Pb__Header *header; // that of the first record; a test may set its label, tags and start
    uint32_t seconds;   // that were recorded
    size_t record_count;
    Pb__Record **records;
    struct arena arena;
};

// The header of a plain run of the scenario.
Pb__Header *played_run_plan(const struct scenario *scenario, struct arena *arena);

struct played_run *played_run_new(const struct scenario *scenario);
void played_run_free(struct played_run *run);

// A concluded summary, to be freed. A `window` replaces the measured interval, and may be NULL.
struct summary *played_run_summary(const struct played_run *run, Pb__Window *window);
// Writes the journal into a folder that exists and has none.
bool played_run_write(const struct played_run *run, const char *folder, struct error *error);
