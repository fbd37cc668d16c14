// The commits that the database acknowledged and no longer has: one figure for the verdict,
// --require and the outputs.
#pragma once

#include "controller/verdict/workload_rules.h"

struct lost_commits {
    // The workload fills in the fields up to the blank line, and lost_commits_of the rest.
    bool is_known; // if not, the rest means nothing
    uint64_t count;
    bool count_is_lower_bound;
    uint64_t estimate; // if the lost commits were like the run's others; at least `count`
    // How many more losses the reconciliation could have missed; INFINITY if there is no bound.
    double hidden;
    double share; // of the whole run's work, 0 to 1
    bool work_is_lower_bound;

    double tps_before; // throughput just before the failure; NAN if there is none to go by
    double work_s;     // how long the lost share takes at that rate; NAN if that is unknown
    bool is_allowed;   // by --allow-lost-commits, and there was a failure to cause it
};

// Call summary_conclude first, which merges the agents' outages.
struct lost_commits lost_commits_of(const struct summary *summary,
                                    const struct workload_rules *workload);
// The figure as a range: from `count` up to `estimate` plus `hidden`.
struct figure_value lost_commits_value(const struct lost_commits *lost);
// "at least 412", "0", or "unknown" if none was found but some may be hidden.
struct short_text lost_commits_count_text(const struct lost_commits *lost);
// "at least 2.10 s of work at the 980 tps before the failure"; NULL without a loss or a rate.
const char *lost_commits_work_text(const struct lost_commits *lost, struct arena *arena);
// The count and, if it is known, the work that it stands for.
const char *lost_commits_describe(const struct lost_commits *lost, struct arena *arena);
