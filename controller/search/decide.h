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

// The limits within which a search works. A "load" is a value of the setting that the search
// varies: a number of warehouses, or a rate.
struct search_bounds {
    const struct varied_setting *varied;
    double first_load; // 0 means that a short run at full speed chooses the first load
    double least_load;
    double most_load;
    // The search ends when the highest load that passed and the lowest that failed differ by no
    // more than either of the next two fields.
    double precision_share; // as a share of the load that passed
    double precision_load;
    bool confirms;
    // The most connections that a step may use; 0 if --connections fixes them.
    uint32_t most_connections;
    // A number of connections that is certainly enough for the fleet to run.
    uint32_t least_connections;
};

enum step_purpose {
    STEP_PROBE, // a short run at full speed to choose the first load; it neither passes nor fails
    STEP_GROW,
    STEP_BISECT,
    STEP_WIDEN, // repeats the previous step's load with more connections
    STEP_CONFIRM,
    STEP_SWEEP,
};

enum step_outcome {
    STEP_PASSED,
    STEP_FAILED,
    STEP_FAILED_WAITING, // it failed, perhaps from waiting for connections
    STEP_FAILED_CLIENTS, // the agents were the bottleneck
    STEP_DISTURBED,      // an outage or errors made it fail, which says nothing about the load
    STEP_NOT_JUDGED,     // the outcome of every STEP_PROBE
};

struct step_latency {
    struct figure_value mean, p50, p90, p99;
};

struct search_step {
    enum step_purpose purpose;
    bool is_long; // the step runs for the length of --confirm instead of --duration
    double load;
    uint32_t connections; // before the step has run, 0 means that the run chooses the number

    // The remaining fields are set once the step has run.
    enum step_outcome outcome;
    uint32_t units;
    bool sound;
    bool latency_includes_queue;
    bool dropped; // the step was stopped early, because it could no longer pass
    double measured_s;
    uint64_t completed;
    double offered_tps; // the rate that was asked for; NAN in a step without one
    bool kept_up;       // whether the database kept up with `offered_tps`
    double tps;
    uint64_t leading_count;
    double throughput; // the workload's main throughput, in its own unit, such as NOPM
    struct step_latency all_us;
    struct step_latency leading_us; // the latency of the type that `throughput` counts
    // The next three fields apply only where keying and think times pace the load.
    double wait_scale;
    double ceiling;    // the highest `throughput` that those waits allow; NAN without them
    double efficiency; // `throughput` in percent of `ceiling`

    const char *folder;     // the step's result folder, relative to the search's folder
    const char *reason;     // why it failed; empty if it passed
    const char *stragglers; // describes the agents that did clearly worse than the rest; or NULL
    const char *network;    // a clause on the hosts whose network is to blame, or NULL
    struct diagnosis diagnosis;
};

enum ending {
    ENDING_NONE,
    ENDING_DATABASE,
    ENDING_ALL_PASSED,
    ENDING_CLIENTS,
    ENDING_POOL,
    ENDING_NETWORK, // the network of some client hosts set the limit
    ENDING_SWEPT,
    ENDING_INCONCLUSIVE, // the last step's outcome was STEP_DISTURBED
};

struct decision {
    enum ending ending;
    struct search_step next; // the step to run next, if `ending` is ENDING_NONE
    // `best` and `limiting` point into the search's steps, or are NULL.
    // The step with the largest load that passed, below every failure.
    const struct search_step *best;
    // The step with the smallest load that failed, or one that an outage or errors spoiled.
    const struct search_step *limiting;
};

struct search_history {
    const struct search_bounds *bounds;
    const struct search_step *steps;
    size_t count;
};

// A setting that changes from step to step.
struct varied_setting {
    const char *name;    // the name of the option that it sets
    const char *example; // an example of a list of values for --sweep
    bool whole;
    double least;
    double most;
    void (*apply)(struct run_settings *settings, double load);
    double (*load_of)(const struct summary *summary);

    // The rest is only for a setting that can be searched, where a higher value means more load.
    // Returns the load of the next step, given the highest pass and the lowest failure so far; 0
    // once those two are close enough.
    double (*next_load)(const struct search_history *history, const struct decision *bracket);
    // Returns the number of connections with which a step at that load starts, or 0 to let the run
    // choose.
    double (*connections_for)(const struct search_history *history, double load);
    // Whether the step `wide`, which repeated `narrow` with more connections, came nearer to
    // passing although it still failed.
    bool (*gained)(const struct search_step *narrow, const struct search_step *wide);
    // Clients for each unit of load, such as terminals for each warehouse. A step gets no more
    // connections than clients. 0 means no such bound.
    uint32_t clients_per_load;
};

// More connections have helped a step if its throughput rose above WIDENING_THROUGHPUT_GAIN times
// the earlier value, or its latency fell below WIDENING_LATENCY_GAIN times the earlier value.
#define WIDENING_THROUGHPUT_GAIN 1.05
#define WIDENING_LATENCY_GAIN 0.8

struct decision search_decide(const struct search_bounds *bounds, const struct search_step *steps,
                              size_t count);
// Finds the step with the highest load that passed and the step with the lowest load that failed,
// and how the search would end if it stopped now.
struct decision search_bracket(const struct search_history *history);
// Whether the step at `index` repeated the previous one with more connections, and that helped.
bool search_widening_helped(const struct search_history *history, size_t index);
// Whether the highest load that passed and the lowest load that failed both exist, and are as close
// as --precision asks.
bool search_is_precise(const struct search_bounds *bounds, const struct decision *bracket);
