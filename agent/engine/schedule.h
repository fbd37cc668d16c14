// The moments at which a rate makes work due for one pool: a sequence that follows from the seed
// and the pool's units alone. A cursor walks it, and jumps ahead in logarithmic time, so that any
// number of arrivals can be counted without being visited. Times count from the start of the run.
#pragma once

#include "agent/engine/layout.h"

#include <stdint.h>

enum {
    SCHEDULE_LEVELS = 47 // 2^47 arrivals outlast the longest run at the highest rate
};

// A value: a copy walks the same sequence. Others read only the first two fields.
struct schedule_cursor {
    uint64_t index; // how many of the pool's arrivals come before this one
    int64_t due_ns; // INT64_MAX after the last

    const Pb__Workload *workload;
    uint64_t seed;
    // The stage that it is in; the warm-up is -1. "Offered" is the scale of rate_offered_by.
    int stage;
    Pb__RateStage plan;
    int64_t stage_start_ns;
    double stage_start_offered, stage_end_offered;
    // Even arrivals.
    uint64_t turn; // counted over the fleet
    uint64_t arc_start, arc_length;
    // Poisson arrivals: at each level, the 2^level gaps that include this arrival's.
    struct schedule_span {
        double start, middle, end; // in offered
    } path[SCHEDULE_LEVELS + 1];
};

// Puts the cursor on the first arrival. Borrows the workload, which must have a valid rate.
void schedule_begin(struct schedule_cursor *cursor, const Pb__Workload *workload,
                    const struct pool_layout *pool);
void schedule_step(struct schedule_cursor *cursor);
// Passes the arrivals that are due before `until_ns`, and returns how many they were.
uint64_t schedule_pass(struct schedule_cursor *cursor, int64_t until_ns);
// The same, but no more than `most` of them.
uint64_t schedule_pass_at_most(struct schedule_cursor *cursor, int64_t until_ns, uint64_t most);
