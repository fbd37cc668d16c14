// Which agent drives which units, over how many connections and loops. Pure arithmetic.
#pragma once

#include "common/measure/catalog.h"

#include <stdbool.h>

enum {
    // By default each loop gets at least so many connections. With fewer, work would queue on one
    // loop while another has idle connections.
    CONNECTIONS_PER_LOOP = 4,
};

struct plan_agent {
    uint32_t weight; // 0 keeps the agent spare
    uint32_t cores;
    uint32_t threads;           // 0 for the default
    uint32_t taken_connections; // those that the run's earlier groups have on this agent
};

struct plan_request {
    uint32_t units;
    uint32_t connections;         // 0 for the default
    uint32_t wanted_connections;  // what the workload would like if --connections is not given
    uint32_t default_connections; // the most that the default may be
    uint32_t routed_endpoints;    // endpoints that own ranges of units; 1 if there are none
    size_t agent_count;
    const struct plan_agent *agents; // at least one has a weight
};

// Fills a share for each agent: contiguous ranges in the agents' order, in proportion to their
// weights. Nobody is spare while there are units enough. False if the connections are too few.
bool plan_make(const struct plan_request *request, Pb__Share *shares, struct error *error);
