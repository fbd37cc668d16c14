// The times at which a --rate run makes jobs due for one pool. The sequence depends only on the
// seed and on the pool's units. A cursor can step through it, or jump ahead in logarithmic time, so
// any number of arrivals can be counted without visiting each one. Times count from the start of
// the run.
#pragma once

#include "agent/engine/layout.h"

#include <stdint.h>

enum {
    SCHEDULE_LEVELS = 47 // 2^47 arrivals are more than the longest run has at the highest rate
};

// A position in the schedule. It can be copied, and the copy continues the same sequence. Other
// modules may read only the first two fields.
struct schedule_cursor {
    uint64_t index; // how many of the pool's arrivals come before this one
    int64_t due_ns; // when this arrival is due; INT64_MAX once the cursor is past the last one

    const Pb__Workload *workload;
    uint64_t seed;
    // The stage of the rate that the cursor is in; the warm-up is stage -1. Fields named "offered"
    // measure time by the expected number of arrivals since the start, as rate_offered_by does.
    int stage;
    Pb__RateStage plan;
    int64_t stage_start_ns;
    double stage_start_offered, stage_end_offered;
    // These are used for evenly spaced arrivals.
    uint64_t turn; // the number of this arrival among those of all pools of all agents
    uint64_t arc_start, arc_length;
    // These are used for Poisson arrivals. The gaps between arrivals are the leaves of a binary
    // tree, and path[level] is the subtree of 2^level gaps that contains this arrival's gap.
    struct schedule_span {
        double start, middle, end; // measured in expected arrivals since the start
    } path[SCHEDULE_LEVELS + 1];
};

// Puts the cursor on the first arrival. The workload must have a valid rate, and outlive the
// cursor.
void schedule_begin(struct schedule_cursor *cursor, const Pb__Workload *workload,
                    const struct pool_layout *pool);
void schedule_step(struct schedule_cursor *cursor);
// Moves the cursor past the arrivals that are due before `until_ns`, and returns their number.
uint64_t schedule_pass(struct schedule_cursor *cursor, int64_t until_ns);
// Does the same as schedule_pass, but moves past no more than `most` arrivals.
uint64_t schedule_pass_at_most(struct schedule_cursor *cursor, int64_t until_ns, uint64_t most);
