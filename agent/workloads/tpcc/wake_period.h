// How often a pool wakes for its due terminals. Waking costs more than a transaction does, and
// waits are minimums (5.2.5.8), so terminals are due at the next wake-up. Those of one wake-up
// reach the database together, so the period is the timer's resolution unless even the fastest
// transactions take several times as long. Nothing here reads a clock.
#pragma once

#include "agent/workloads/tpcc/terminal.h"

struct wake_period {
    int64_t resolution_ns;
    int64_t longest_ns;
    double place; // 0 to 1: spreads the fleet's pools over a period
    int64_t period_ns;
    int64_t phase_ns;
    uint32_t sample_count;
    int64_t fastest_ns;
};

struct wake_period wake_period_of(const struct pacing *pacing, double place);

// The first wake-up at or after a time, and the last at or before it.
int64_t wake_after(const struct wake_period *wake, int64_t at_ns);
int64_t wake_before(const struct wake_period *wake, int64_t at_ns);

void wake_period_sample(struct wake_period *wake, int64_t database_ns);
// Follows the samples, once there are enough. Call it only when no terminal is overdue.
void wake_period_adapt(struct wake_period *wake);
