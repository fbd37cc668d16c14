// Asks every agent which server it reaches at each endpoint, and decides which hosts take part. A
// name such as "db" or "localhost" can lead each host to a different server, and the work would
// then be split between databases without any error.
#pragma once

#include "controller/fleet/fleet.h"

// Starts as {0}.
struct paths {
    size_t endpoint_count; // including the replicas
    Pb__Path **by_agent;   // NULL if the agents were not asked because they are all on this machine
    size_t count;
};

// Asks the agents, and calls fleet_leave_out for the hosts that reach no database, or a different
// one from the other hosts. `database` is NULL in a simulated run. If `only_reads` is true, a
// primary and its standbys count as the same database. Call paths_fini afterwards, even after a
// failure.
bool paths_survey(struct paths *paths, struct fleet *fleet, const Pb__Database *database,
                  bool only_reads, struct error *error);
void paths_fini(struct paths *paths);

// NULL if the agent was not asked, or did not reach that endpoint.
const Pb__Path *paths_of(const struct paths *paths, size_t agent, size_t endpoint);
