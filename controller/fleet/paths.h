// Has every agent say what it reaches at each endpoint, and decides which hosts take part. A name
// such as db or localhost can lead each host to another server, and the work would then be split
// between databases without any error.
#pragma once

#include "controller/fleet/fleet.h"

// Starts as {0}.
struct paths {
    size_t endpoint_count; // with the replicas
    Pb__Path **by_agent;   // NULL if the agents were not asked, since all are on this machine
    size_t count;
};

// Calls fleet_leave_out for the hosts that reach nothing, or another database than the others.
// `database` is NULL in a simulated run. With `only_reads`, a primary and its standbys count as one
// database. Call paths_fini afterwards, also after failure.
bool paths_survey(struct paths *paths, struct fleet *fleet, const Pb__Database *database,
                  bool only_reads, struct error *error);
void paths_fini(struct paths *paths);

// NULL if the agent was not asked, or did not reach that endpoint.
const Pb__Path *paths_of(const struct paths *paths, size_t agent, size_t endpoint);
