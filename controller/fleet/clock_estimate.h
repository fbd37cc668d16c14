// Estimates the offset between an agent's monotonic clock and the controller's from the round trips
// of the agent's requests, as NTP does. Initialise the estimate with {0}.
#pragma once

#include "link.pb-c.h"

#include <stdbool.h>

// The agent's clock reads the controller's clock plus `offset_ns`, give or take `uncertainty_ns`.
struct clock_mapping {
    int64_t offset_ns;
    int64_t uncertainty_ns;
};

struct clock_estimate {
    bool is_known;
    struct clock_mapping best;
    int64_t measured_ns;
};

// Adds one round trip to the estimate. Returns false if its timestamps are impossible, given that
// the time is now `now_ns`.
bool clock_estimate_add(struct clock_estimate *estimate, const Pb__RoundTrip *trip, int64_t now_ns);
// Returns the best estimate for that moment. Its uncertainty grows with the age of the measurement,
// because the clocks may drift apart.
struct clock_mapping clock_estimate_at(const struct clock_estimate *estimate, int64_t now_ns);
