// Problems in sound runs that percentiles may not show. A stall delays only one transaction for
// each client (coordinated omission), and transactions that were skipped or failed have no latency
// at all.
#pragma once

#include "common/base/text.h"

// The stalls, outages, backlog and failures of one run or of several. It starts as {0}.
struct troubles {
    size_t runs;
    size_t interrupted_runs; // how many of the runs had a stall or an outage
    double longest_gap_s;
    bool is_outage;        // whether the longest gap was an outage rather than a stall
    size_t behind_runs;    // how many of the runs did not keep up with their --rate
    double failed_percent; // the highest share of failed transactions in any one run
};

// Records a stall or an outage of a single run.
void troubles_add_gap(struct troubles *of_run, double length_s, bool is_outage);
void troubles_add(struct troubles *to, struct troubles more);
// Describes a problem that `own` has and `other` has not, or has far less of, as a clause in the
// arena: "stalled for 20 s in 1 of its 3 runs". NULL if there is none.
const char *troubles_beyond(struct troubles own, struct troubles other, struct arena *arena);
