// The changes of server behind a run's endpoints, as in a failover.
#pragma once

#include "controller/figures/summary.h"

// The server that was behind the endpoint before the move with that index.
const Pb__ServerInfo *move_origin(const struct summary *summary, size_t index);
bool move_is_of_replica(const Pb__Header *header, const Pb__ServerMoved *move);
// "10.0.0.2:5432 (cluster_name main)": as the server knows itself, which a proxy does not change.
// A server that cannot say goes by the endpoint's address.
const char *server_name(const Pb__ServerInfo *server, struct arena *arena);

// The incidents in which commits could have been lost: outages, and changes of the server behind an
// endpoint that takes writes.
struct failures {
    size_t count;
    double tps_before; // the highest just before any of them; 0 if unknown
    bool rates_differ;
};

// The summary's outages must have been merged.
struct failures failures_find(const struct summary *summary);
