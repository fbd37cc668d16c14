// How often a pool wakes for its due terminals. Waking costs more than a transaction does, and
// waits are minimums (5.2.5.8), so terminals are due on the next beat. Those of one beat reach the
// database together, so a beat is one tick unless even the fastest transactions outlast several.
// Nothing here reads a clock.
#pragma once

#include "agent/workloads/tpcc/terminal.h"

struct beat {
    int64_t tick_ns;
    int64_t longest_ns;
    double place; // 0 to 1: spreads the fleet's pools over a beat
    int64_t period_ns;
    int64_t phase_ns;
    uint32_t sample_count;
    int64_t fastest_ns;
};

struct beat beat_of(const struct pacing *pacing, double place);

// The first beat at or after a time, and the last at or before it.
int64_t beat_after(const struct beat *beat, int64_t at_ns);
int64_t beat_before(const struct beat *beat, int64_t at_ns);

void beat_sample(struct beat *beat, int64_t database_ns);
// Follows the samples, once there are enough. Call it only when no terminal is overdue.
void beat_adapt(struct beat *beat);
