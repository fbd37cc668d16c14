// Whether the sampled servers held the run's connections, which a load balancer spreads wider.
// Part of the server totals. Starts as {0}.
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
    HELD_TOO_FEW, // by more than those that may have been logging in again
};

enum connections_held session_counts_judge(const struct session_counts *counts,
                                           const struct summary *summary);
