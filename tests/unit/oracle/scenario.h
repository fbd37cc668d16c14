// A workload and the database that it meets, as a plain value that a test may draw from a seed and
// then alter. Times count from the start of the run.
#pragma once

#include "common/base/clock.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    SCENARIO_TYPES = 5, // at most, and as many as TPC-C has
    SCENARIO_STAGES = 4,
};

// How the times of one type's transactions differ from their mean.
enum variation {
    VARIATION_NONE,
    VARIATION_MODERATE, // evenly, by up to MODERATE_VARIATION either way
    VARIATION_EXPONENTIAL,
};

#define MODERATE_VARIATION 0.2

struct scenario {
    uint64_t seed; // of the schedule and of every transaction's draws
    bool is_tpcc;  // it has TPC-C's catalog and counting rule; otherwise it runs scripts
    uint32_t agents;
    uint32_t connections; // of each agent

    uint32_t type_count;
    struct scenario_type {
        uint32_t weight;
        int64_t database_ns; // on average
        int64_t sleep_ns;
    } types[SCENARIO_TYPES];
    int64_t connect_ns; // on average; 0 if connections are kept
    enum variation variation;
    double failure_share;
    // The database does no work between these two moments. They are equal if it never stalls.
    int64_t stall_from_ns, stall_until_ns;

    uint32_t stage_count; // 0 for a closed loop, and 1 for a plain rate
    struct scenario_stage {
        double from_tps, to_tps;
        int64_t length_ns;
    } stages[SCENARIO_STAGES];
    bool is_even;
    int64_t latency_limit_ns; // 0 for none

    int64_t warmup_ns, duration_ns, drain_limit_ns;
    uint64_t transactions_each;          // for each connection of a counted run; otherwise 0
    int64_t stop_ns;                     // a whole second; 0 if the run is not stopped
    int64_t stop_delay_ns;               // the first agent hears of it so much too late
    uint32_t window_from_s, window_to_s; // one to report on; both are 0 if there is none
};

struct scenario scenario_draw(uint64_t seed);
void scenario_print(const struct scenario *scenario, FILE *file);

// How long a transaction of that type holds its connection on average, without a stall.
int64_t scenario_usual_ns(const struct scenario *scenario, uint32_t type);
// The longest of those.
int64_t scenario_slowest_ns(const struct scenario *scenario);
// The share of the connections' time that the highest rate asks for; 0 in a closed loop.
double scenario_utilisation(const struct scenario *scenario);
// When the load is to end, by the duration or by the stop.
int64_t scenario_end_ns(const struct scenario *scenario);
bool scenario_has_stall(const struct scenario *scenario);
// Whether a commit of that type shows that the database serves the workload.
bool scenario_writes(const struct scenario *scenario, uint32_t type);
