// Keeps the clock of a run's threads synchronised with the controller's, as the two drift apart.
// The threads pass `wanted_shift_ns` to clock_follow. These functions are called by one other
// thread, whose own clock is not shifted. An offset is the agent's monotonic clock minus the
// controller's. Initialise the struct with {0}.
#pragma once

#include "common/base/clock.h"

#include <stdbool.h>

struct run_clock {
    _Atomic int64_t wanted_shift_ns;
    // An upper bound on how far the run's clock has been from the controller's.
    _Atomic int64_t worst_error_ns;
    bool has_started;
    int64_t first_offset_ns;
    struct clock_slew slew; // the part of the wanted shift that the threads have applied so far
};

// Call this at the start of a run, with the offset that was used to convert the start time to the
// agent's clock.
void run_clock_start(struct run_clock *clock, int64_t offset_ns, int64_t now_ns);
// Call this with each later estimate of the offset. Estimates from before the start are ignored.
void run_clock_correct(struct run_clock *clock, int64_t offset_ns, int64_t uncertainty_ns,
                       int64_t now_ns);
