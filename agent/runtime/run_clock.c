#include "agent/runtime/run_clock.h"

#include <stdlib.h>
#include <sys/param.h>

// Offsets and uncertainties come from the network, so they are clamped to these bounds, within
// which adding them cannot overflow.
#define MAX_OFFSET_NS (INT64_MAX / 2)
#define MAX_ERROR_NS (INT64_MAX / 8)

static int64_t bounded(int64_t ns, int64_t limit_ns)
{
    return MAX(-limit_ns, MIN(ns, limit_ns));
}

void run_clock_start(struct run_clock *clock, int64_t offset_ns, int64_t now_ns)
{
    clock->has_started = true;
    clock->first_offset_ns = bounded(offset_ns, MAX_OFFSET_NS);
    clock->slew.moved_until_ns = now_ns;
}

void run_clock_correct(struct run_clock *clock, int64_t offset_ns, int64_t uncertainty_ns,
                       int64_t now_ns)
{
    if (!clock->has_started)
        return;
    int64_t reached_ns = clock_slew_toward(&clock->slew, clock->wanted_shift_ns, now_ns);
    clock->wanted_shift_ns =
        bounded(clock->first_offset_ns - bounded(offset_ns, MAX_OFFSET_NS), MAX_ERROR_NS);
    int64_t error_ns =
        llabs(clock->wanted_shift_ns - reached_ns) + bounded(uncertainty_ns, MAX_ERROR_NS);
    if (error_ns > clock->worst_error_ns)
        clock->worst_error_ns = error_ns;
}
