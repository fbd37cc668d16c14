// Tests whether a throughput stayed level over a period or drifted. Neighbouring seconds are merged
// as they come, so a period of any length takes the same memory.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    STEADINESS_BATCHES = 12, // a drift can be judged only after this many seconds
    STEADINESS_SLOTS = 8 * STEADINESS_BATCHES,
    STEADINESS_TOLERANCE_PERCENT = 10,
};

// The counts of a period's seconds. Initialise it with {0}.
struct steadiness {
    uint32_t seconds;
    uint32_t doublings; // a slot holds 2^doublings seconds
    uint64_t counts[STEADINESS_SLOTS];
};

void steadiness_add_second(struct steadiness *steadiness, uint64_t count);

// Compares the rate in the first third of the period with that in the last third, by the method of
// batch means.
struct rate_drift {
    bool known; // false with too few seconds, or with nothing counted
    double first_per_s;
    double last_per_s;
    bool is_trend; // the change is statistically significant, and larger than the tolerance
};

struct rate_drift steadiness_drift(const struct steadiness *steadiness);
