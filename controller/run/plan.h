// Divides a run's units, which are its warehouses or clients, and its connections among the agents,
// and chooses each agent's number of event loops. It is pure arithmetic.
#pragma once

#include "common/measure/catalog.h"

#include <stdbool.h>

enum {
    // By default each event loop gets at least this many connections. With fewer, work would queue
    // on one loop while another has idle connections.
    CONNECTIONS_PER_LOOP = 4,
};

struct plan_agent {
    uint32_t weight; // an agent of weight 0 gets no work
    uint32_t cores;
    uint32_t threads;           // 0 for the default
    uint32_t taken_connections; // those that the run's earlier groups have on this agent
};

struct plan_request {
    uint32_t units;
    uint32_t connections;         // 0 for the default
    uint32_t wanted_connections;  // what the workload would like if --connections is not given
    uint32_t default_connections; // the most that the default may be
    // The number of endpoints among which the units are divided into ranges, or 1 if they are not
    // divided.
    uint32_t routed_endpoints;
    size_t agent_count;
    const struct plan_agent *agents; // at least one has a weight
};

// Fills in a share for each agent. The agents get contiguous ranges of units in their order, in
// proportion to their weights. Every agent with a weight gets at least one unit, if there are
// enough. It fails if there are too few connections.
bool plan_make(const struct plan_request *request, Pb__Share *shares, struct error *error);
