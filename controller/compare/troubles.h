// What went wrong in runs that are sound, and that their percentiles may not show: a stall holds up
// only one transaction for each client, and work that was skipped or failed has no latency.
#pragma once

#include "common/base/text.h"

// Of one run or several. It starts as {0}.
struct troubles {
    size_t runs;
    size_t interrupted_runs; // by a stall or an outage
    double longest_gap_s;
    bool is_outage;        // the longest
    size_t behind_runs;    // they did not keep up with their rate
    double failed_percent; // the most of any run
};

// A stall or an outage in a single run.
void troubles_add_gap(struct troubles *of_run, double length_s, bool is_outage);
void troubles_add(struct troubles *to, struct troubles more);
// A clause in the arena on what `own` has and `other` has not, or only far less: "stalled for 20 s
// in 1 of its 3 runs". NULL if there is no such thing.
const char *troubles_beyond(struct troubles own, struct troubles other, struct arena *arena);
