// How each agent's path to the database compares with the others'. A host's network is at fault if
// it was cut off, if it loses packets, or if it is farther away by enough to matter.
#pragma once

#include "controller/figures/summary.h"

struct host_network {
    double round_trip_us; // NAN if unknown
    bool is_distant;
    bool loses_packets;
    size_t cut_count;
    double cut_s;
    const struct outage *first_cut;
};

// It lives as long as the arena.
struct network {
    struct host_network *hosts; // one for each agent
    double nearest_us;          // the shortest round trip of an agent with a share
    size_t troubled_count;      // hosts that are distant, lose packets or were cut off
    // Whether the run's tail latency comes from distant hosts, or from hosts that lose packets, and
    // not from the database.
    bool distance_decides;
    bool loss_decides;
    bool cut_decides; // a cut held up work of the measured interval
};

// The summary's outages must have been merged.
struct network network_of(const struct summary *summary, struct arena *arena);
// Whether a host's network, and not the database, set the run's tail latency.
bool network_decides(const struct summary *summary);
// Describes one host's network trouble as a clause without its name: "is 30 ms from the database,
// where ...". NULL if it has none.
const char *network_describe_host(const struct summary *summary, const struct network *network,
                                  size_t agent, struct arena *arena);
// The same for the troubled hosts, by name. NULL if there are none.
const char *network_describe(const struct summary *summary, const struct network *network,
                             struct arena *arena);
