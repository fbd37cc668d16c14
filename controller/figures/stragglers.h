// The agents side by side, and which of them stand out from the fleet. The figures cover the run's
// own measured interval, never a window of it.
#pragma once

#include "controller/figures/summary.h"

enum agent_measure {
    // The throughput of the leading types, divided by the number of the agent's warehouses or
    // clients.
    MEASURE_RATE,
    MEASURE_LATENCY, // p99 of all types, in microseconds
    MEASURE_BUSY,    // how busy the agent's busiest event loop was, in percent
    MEASURE_LAG,     // p99 of the agent's loop lag, in microseconds
    AGENT_MEASURES,
};

// Every array has an element for each agent, and lives as long as the arena.
struct stragglers {
    // A value is NAN for an agent that had no work, or if nothing was measured.
    double *values[AGENT_MEASURES];
    bool *stands_out[AGENT_MEASURES];
    // What makes each agent stand out, such as "busy, high latency". It is NULL for an agent that
    // does not stand out or did not finish.
    const char **complaints;
    // The agents' indexes: first those that did not finish, then those that stand out, then the
    // others.
    size_t *worst_first;
};

struct stragglers stragglers_find(const struct summary *summary,
                                  const struct figure_row *throughput, struct arena *arena);
// Lists the agents that stand out, the worst first, as in "c (high latency); d (busy)", and sets
// `count` to their number. It returns NULL if there are none.
const char *stragglers_describe(const struct summary *summary, const struct stragglers *stragglers,
                                size_t *count, struct arena *arena);
