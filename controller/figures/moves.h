// The changes of server behind a run's endpoints, as in a failover.
#pragma once

#include "controller/figures/summary.h"

// Who served the endpoint until that one of the summary's moves.
const Pb__ServerInfo *move_origin(const struct summary *summary, size_t index);
bool move_is_of_replica(const Pb__Header *header, const Pb__ServerMoved *move);
// "10.0.0.2:5432 (cluster_name main)": as the server knows itself, which a proxy does not change.
// A server that cannot say goes by the endpoint's address.
const char *server_name(const Pb__ServerInfo *server, struct arena *arena);

// What could have cost commits: the outages, and the moves of endpoints that write.
struct failures {
    size_t count;
    double tps_before; // the highest just before any of them; 0 if unknown
    bool rates_differ;
};

// The summary's outages must have been merged.
struct failures failures_find(const struct summary *summary);
