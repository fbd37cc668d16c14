// What a search does next. The decision follows from the steps so far and nothing else: no clock,
// no fleet, no state of its own. So a search resumes by deciding again.
#pragma once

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
};

struct step {
    enum step_purpose purpose;
    bool is_long; // runs for as long as a confirmation
    uint32_t warehouses;
    uint32_t connections; // until it has run, 0 stands for the run's own choice
    double wait_scale;

    // Once it has run.
    enum step_outcome outcome;
    bool sound;
    bool dropped; // early, as hopeless
    double measured_s;
    double nopm;
    double efficiency; // percent of the ceiling for its pacing; NAN without pacing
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
};

struct decision {
    enum ending ending;
    struct step next; // while there is no ending
    // They point into the steps, or are NULL.
    const struct step *best;     // the largest load that passed, below every failure
    const struct step *limiting; // the smallest load that failed
};

struct decision search_decide(const struct search_bounds *bounds, const struct step *steps,
                              size_t count);
