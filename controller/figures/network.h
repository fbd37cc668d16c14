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

// The state of each client host's path to the database. `hosts` lives as long as the arena given to
// network_of.
struct network {
    struct host_network *hosts; // one for each agent
    // The shortest round trip to the database among the agents that had work to do.
    double nearest_us;
    size_t troubled_count; // hosts that are distant, lose packets or were cut off
    // Whether the run's tail latency comes from distant hosts, or from hosts that lose packets, and
    // not from the database.
    bool distance_decides;
    bool loss_decides;
    bool cut_decides; // A host was cut off from the database during the measured interval.
};

// Call it only after outages_merge has run on the summary's outages, as summary_conclude does.
struct network network_of(const struct summary *summary, struct arena *arena);
// Whether a host's network, and not the database, set the run's tail latency.
bool network_decides(const struct summary *summary);
// Describes one host's network trouble as a clause that can follow its name: "has a round trip of
// 30 ms, where ...". It returns NULL if the host had no trouble.
const char *network_describe_host(const struct summary *summary, const struct network *network,
                                  size_t agent, struct arena *arena);
// Names the first few hosts with network trouble and describes each one's trouble. It returns NULL
// if there are none.
const char *network_describe(const struct summary *summary, const struct network *network,
                             struct arena *arena);
