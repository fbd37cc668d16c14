// Describes moves. A move is a change of the server that answers at one of the run's endpoints, as
// in a failover.
#pragma once

#include "controller/figures/summary.h"

// Returns the server that answered at the endpoint of summary->moves[index] before that change of
// server.
const Pb__ServerInfo *move_origin(const struct summary *summary, size_t index);
bool move_is_of_replica(const Pb__Header *header, const Pb__ServerMoved *move);
// Names a server, as in "10.0.0.2:5432 (cluster_name main)". It uses the address that the server
// itself reports, which a proxy does not change, or else the endpoint's address.
const char *server_name(const Pb__ServerInfo *server, struct arena *arena);

// The incidents in which commits could have been lost: outages, and changes of the server behind an
// endpoint that takes writes.
struct failures {
    size_t count;
    // The highest throughput just before any of the incidents, or 0 if it is unknown.
    double tps_before;
    bool rates_differ;
};

// Call it only after outages_merge has run on the summary's outages, as summary_conclude does.
struct failures failures_find(const struct summary *summary);
