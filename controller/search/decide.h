// Chooses the next step of a search: it doubles the load until a step fails, and then bisects. The
// choice depends only on the steps so far, not on clocks, the fleet or stored state, so a resumed
// search simply decides again.
#pragma once

#include "controller/diagnosis/diagnosis.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct run_settings;
struct summary;

// A load is a value of the setting that is varied: so many warehouses, or such a rate.
struct search_bounds {
    const struct varied_setting *varied;
    double first_load; // 0 lets a probe choose it
    double least_load;
    double most_load;
    // The search ends when a pass and a failure are no further apart than either of these.
    double precision_share; // as a share of the load that passed
    double precision_load;
    bool confirms;
    uint32_t most_connections;  // the largest pool that it may try; 0 if --connections is given
    uint32_t least_connections; // a pool that is certainly large enough for the fleet
};

enum step_purpose {
    STEP_PROBE, // unpaced, to learn where to begin; it neither passes nor fails
    STEP_GROW,
    STEP_BISECT,
    STEP_WIDEN, // the step before, with more connections
    STEP_CONFIRM,
    STEP_SWEEP,
};

enum step_outcome {
    STEP_PASSED,
    STEP_FAILED,
    STEP_FAILED_WAITING, // it failed, perhaps from waiting for connections
    STEP_FAILED_CLIENTS, // the agents were the bottleneck
    STEP_DISTURBED,      // by an outage or by errors, so its failure says nothing about the load
    STEP_NOT_JUDGED,     // a probe
};

struct step_latency {
    struct figure_value mean, p50, p90, p99;
};

struct search_step {
    enum step_purpose purpose;
    bool is_long; // runs for as long as a confirmation
    double load;
    uint32_t connections; // until it has run, 0 stands for the run's own choice

    // Once it has run.
    enum step_outcome outcome;
    uint32_t units;
    bool sound;
    bool latency_includes_queue;
    bool dropped; // early, as hopeless
    double measured_s;
    uint64_t completed;
    double offered_tps; // NAN without a rate
    bool kept_up;       // with that rate
    double tps;
    uint64_t leading_count;
    double throughput; // the workload's leading one, in its own unit
    struct step_latency all_us;
    struct step_latency leading_us; // of the catalog's leading type
    // Only where the workload's own waits set the pace.
    double wait_scale;
    double ceiling;    // of that throughput for its pacing; NAN without pacing
    double efficiency; // percent of the ceiling

    const char *folder;     // inside the search's
    const char *reason;     // why it failed; empty if it passed
    const char *stragglers; // or NULL
    const char *network;    // a clause on the hosts whose network is to blame, or NULL
    struct diagnosis diagnosis;
};

enum ending {
    ENDING_NONE,
    ENDING_DATABASE,
    ENDING_ALL_PASSED,
    ENDING_CLIENTS,
    ENDING_POOL,
    ENDING_NETWORK, // of some hosts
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

struct search_history {
    const struct search_bounds *bounds;
    const struct search_step *steps;
    size_t count;
};

// A setting that changes from step to step.
struct varied_setting {
    const char *name;    // of its option
    const char *example; // values for --sweep
    bool whole;
    double least;
    double most;
    void (*apply)(struct run_settings *settings, double load);
    double (*load_of)(const struct summary *summary);

    // The rest is only for a setting that can be searched, where a higher value means more load.
    // Returns the load of the next step, given the highest pass and the lowest failure so far; 0
    // once those two are close enough.
    double (*next_load)(const struct search_history *history, const struct decision *bracket);
    // What a step at that load starts with; 0 leaves it to the run.
    double (*connections_for)(const struct search_history *history, double load);
    // Whether more connections brought a step that still failed nearer to passing.
    bool (*gained)(const struct search_step *narrow, const struct search_step *wide);
    uint32_t clients_per_load; // more connections than clients would idle; 0 for no such bound
};

// More connections helped if throughput rose above the first factor, or latency fell below the
// second.
#define WIDENING_THROUGHPUT_GAIN 1.05
#define WIDENING_LATENCY_GAIN 0.8

struct decision search_decide(const struct search_bounds *bounds, const struct search_step *steps,
                              size_t count);
// The best step, the limiting one, and the ending that they make if no step follows.
struct decision search_bracket(const struct search_history *history);
// Whether the step at `index` repeated the previous one with more connections, and that helped.
bool search_widening_helped(const struct search_history *history, size_t index);
// Whether a step has passed, and one has failed that is within the precision of it.
bool search_is_precise(const struct search_bounds *bounds, const struct decision *bracket);
