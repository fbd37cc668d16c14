// Decides how often a pool wakes up to start its due terminals. A wake-up costs more CPU than a
// transaction does, and the standard's waits are only minimums (5.2.5.8), so each wait is extended
// to the next wake-up. But the terminals of one wake-up reach the database in a burst. So the
// period is normally the timer's resolution, and grows only while even the fastest transactions
// take several times as long as that. Nothing here reads a clock.
#pragma once

#include "agent/workloads/tpcc/terminal.h"

struct wake_period {
    int64_t resolution_ns;
    int64_t longest_ns;
    // From 0 to 1: this pool's phase, so that the fleet's pools do not all wake together.
    double place;
    int64_t period_ns;
    int64_t phase_ns;
    uint32_t sample_count;
    int64_t fastest_ns;
};

struct wake_period wake_period_of(const struct pacing *pacing, double place);

// These return the first wake-up at or after `at_ns`, and the last one at or before it.
int64_t wake_after(const struct wake_period *wake, int64_t at_ns);
int64_t wake_before(const struct wake_period *wake, int64_t at_ns);

void wake_period_sample(struct wake_period *wake, int64_t database_ns);
// Adjusts the period to the sampled database times, once there are enough samples. Call it only
// when no terminal is overdue.
void wake_period_adapt(struct wake_period *wake);
