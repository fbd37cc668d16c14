// A load balancer gives itself away by the run's connections that the sampled servers did not hold.
// Part of the server totals. Starts as {0}.
#pragma once

#include "common/base/bounds.h"
#include "server.pb-c.h"

struct summary;

struct session_counts {
    struct session_count {
        uint32_t sessions; // 0 until they are counted
        int64_t at_ns;
        Pb__ServerIdentity *identity; // at that moment
    } endpoints[MAX_ENDPOINTS];
};

// Keeps the first count of each endpoint.
void session_counts_add_sample(struct session_counts *counts, const Pb__ServerSample *sample);
void session_counts_fini(struct session_counts *counts);
// 0 where that cannot be told, and for the few that may have been logging in again.
uint32_t session_counts_unseen_connections(const struct session_counts *counts,
                                           const struct summary *summary);
