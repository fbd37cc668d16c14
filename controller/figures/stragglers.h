// The agents side by side, and which of them stand out from the fleet. The figures cover the run's
// own measured interval, never a window of it.
#pragma once

#include "controller/figures/summary.h"

enum agent_measure {
    MEASURE_RATE,    // the leading types' throughput for each unit of the agent's share
    MEASURE_LATENCY, // p99 of all types, in microseconds
    MEASURE_BUSY,    // its busiest loop, in percent
    MEASURE_LAG,     // p99, in microseconds
    AGENT_MEASURES,
};

// Every array has an element for each agent, and lives as long as the arena.
struct stragglers {
    double *values[AGENT_MEASURES]; // NAN for a spare agent, or if nothing was measured
    bool *stands_out[AGENT_MEASURES];
    const char **complaints; // such as "busy, high latency"; NULL unless it finished as a straggler
    size_t *worst_first; // indexes of agents: the lost, the stragglers, then the others in order
};

struct stragglers stragglers_find(const struct summary *summary,
                                  const struct figure_row *throughput, struct arena *arena);
// "c (high latency); d (busy)", the worst first, or NULL if there are none. Gives their number too.
const char *stragglers_describe(const struct summary *summary, const struct stragglers *stragglers,
                                size_t *count, struct arena *arena);
