// An agent's monotonic clock against ours, from the round trips of its requests. Starts as {0}.
#pragma once

#include "link.pb-c.h"

#include <stdbool.h>

// An agent's monotonic clock reads ours plus the offset, give or take the uncertainty.
struct clock_mapping {
    int64_t offset_ns;
    int64_t uncertainty_ns;
};

struct clock_estimate {
    bool is_known;
    struct clock_mapping best;
    int64_t measured_ns;
};

// False for times that no clocks could have shown by `now_ns`.
bool clock_estimate_add(struct clock_estimate *estimate, const Pb__RoundTrip *trip, int64_t now_ns);
// The uncertainty grows with the age of the measurement, as the clocks may drift.
struct clock_mapping clock_estimate_at(const struct clock_estimate *estimate, int64_t now_ns);
