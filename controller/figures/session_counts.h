// Checks whether the sampled servers held all of the run's connections. If they did not, a load
// balancer sent some to servers that were not sampled, and the totals would be too low. Part of the
// server totals. Starts as {0}.
#pragma once

#include "common/base/bounds.h"
#include "server.pb-c.h"

struct summary;

struct session_counts {
    struct session_count {
        // The number of all clients' sessions on the server, or 0 until a sample has counted them.
        uint32_t sessions;
        uint32_t own_sessions;
        int64_t at_ns;
        Pb__ServerIdentity *identity; // the server that answered at `at_ns`
    } endpoints[MAX_ENDPOINTS];
};

// Keeps the sample's count of sessions, if it is the first count for its endpoint.
void session_counts_add_sample(struct session_counts *counts, const Pb__ServerSample *sample);
void session_counts_fini(struct session_counts *counts);

enum connections_held {
    HELD_UNKNOWN,
    HELD_THROUGHOUT,
    HELD_TOO_FEW, // more were missing than reconnecting sessions can explain
};

enum connections_held session_counts_judge(const struct session_counts *counts,
                                           const struct summary *summary);
