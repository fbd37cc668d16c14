// Keeps the time of a run's threads in step with the controller's. They pass `wanted_shift_ns` to
// clock_follow. One other thread, which reads its clock unshifted, calls these functions.
// An offset is the agent's monotonic clock less the controller's. Starts as {0}.
#pragma once

#include "common/base/clock.h"

#include <stdbool.h>

struct run_clock {
    _Atomic int64_t wanted_shift_ns;
    _Atomic int64_t worst_error_ns; // how far the run's time may have been from the controller's
    bool has_started;
    int64_t first_offset_ns;
    struct clock_slew slew; // as far as the threads have come
};

// Takes the offset by which the run's start was put on the agent's clock.
void run_clock_start(struct run_clock *clock, int64_t offset_ns, int64_t now_ns);
// Takes a later estimate. One that comes before the start is ignored.
void run_clock_correct(struct run_clock *clock, int64_t offset_ns, int64_t uncertainty_ns,
                       int64_t now_ns);
