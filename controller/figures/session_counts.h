// Checks whether the sampled servers held all of the run's connections. If they did not, a load
// balancer sent some to servers that were not sampled, and the totals would be too low. Part of the
// server totals. Starts as {0}.
#pragma once

#include "common/base/bounds.h"
#include "server.pb-c.h"

struct summary;

struct session_counts {
    struct session_count {
        uint32_t sessions; // 0 until they are counted
        uint32_t own_sessions;
        int64_t at_ns;
        Pb__ServerIdentity *identity; // at that moment
    } endpoints[MAX_ENDPOINTS];
};

// Keeps the first count of each endpoint.
void session_counts_add_sample(struct session_counts *counts, const Pb__ServerSample *sample);
void session_counts_fini(struct session_counts *counts);

enum connections_held {
    HELD_UNKNOWN,
    HELD_THROUGHOUT,
    HELD_TOO_FEW, // more were missing than reconnecting sessions can explain
};

enum connections_held session_counts_judge(const struct session_counts *counts,
                                           const struct summary *summary);
