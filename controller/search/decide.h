// What a search does next. The decision follows from the steps so far and nothing else: no clock,
// no fleet, no state of its own. So a search resumes by deciding again.
#pragma once

#include "common/base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct search_bounds {
    uint32_t first_warehouses;
    uint32_t most_warehouses;
    // The search ends when a pass and a failure are no further apart than either of these.
    double precision_share; // of the pass
    uint32_t precision_warehouses;
    bool confirms;
    uint32_t most_connections; // that the search may raise the pool to; 0 when the user fixed it
};

enum step_purpose {
    STEP_GROW,
    STEP_BISECT,
    STEP_WIDEN, // the step before, with more connections
    STEP_CONFIRM,
    STEP_SWEEP,
};

enum step_outcome {
    STEP_PASSED,
    STEP_FAILED,
    STEP_FAILED_WAITING, // and waiting for a connection made up most of the latency
    STEP_FAILED_CLIENTS, // the agents were the bottleneck
    STEP_DISTURBED,      // by an outage or by errors, so its failure says nothing about the load
};

struct search_step {
    enum step_purpose purpose;
    bool is_long; // runs for as long as a confirmation
    uint32_t warehouses;
    uint32_t connections; // until it has run, 0 stands for the run's own choice
    double wait_scale;

    // Once it has run.
    enum step_outcome outcome;
    bool sound;
    bool latency_includes_queue;
    bool dropped; // early, as hopeless
    double measured_s;
    double nopm;
    double ceiling_nopm; // for its pacing; NAN without pacing
    double efficiency;   // percent of the ceiling
    struct {
        double mean, p50, p90, p99;
    } new_order_us;
    const char *folder; // inside the search's
    const char *reason; // why it failed; empty if it passed
};

enum ending {
    ENDING_NONE,
    ENDING_DATABASE,
    ENDING_ALL_PASSED,
    ENDING_CLIENTS,
    ENDING_POOL,
    ENDING_SWEPT,
    ENDING_INCONCLUSIVE, // the last step was disturbed
};

struct decision {
    enum ending ending;
    struct search_step next; // while there is no ending
    // They point into the steps, or are NULL.
    const struct search_step *best;     // the largest load that passed, below every failure
    const struct search_step *limiting; // the smallest load that failed, or the disturbed step
};

struct decision search_decide(const struct search_bounds *bounds, const struct search_step *steps,
                              size_t count);

// --sweep connections=8,16,32: fixed steps that vary one setting.
enum swept_setting {
    SWEEP_WAREHOUSES,
    SWEEP_CONNECTIONS,
    SWEEP_WAIT_SCALE,
};

enum {
    MAX_SWEEP_STEPS = 100
};

// Zeroed, it stands for a search, which varies the warehouses too.
struct sweep {
    enum swept_setting setting;
    size_t count;
    double values[MAX_SWEEP_STEPS]; // in the order given
};

// False means wrong usage.
bool sweep_parse(struct sweep *sweep, const char *text, struct error *error);
// The name of the option that it varies.
const char *sweep_name(const struct sweep *sweep);
double sweep_value_of(const struct sweep *sweep, const struct search_step *step);

// `fixed` holds the settings that all steps share. The best step is the passing one with the most
// warehouses when they are swept, and otherwise that with the highest throughput.
struct decision sweep_decide(const struct sweep *sweep, struct search_step fixed,
                             const struct search_step *steps, size_t count);
