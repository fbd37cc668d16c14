// The commits that the database acknowledged and no longer has: one figure for the verdict,
// --require and the outputs.
#pragma once

#include "controller/verdict/workload_rules.h"

struct lost_commits {
    // The workload's count_lost_commits fills in the fields from here to `work_is_lower_bound`, and
    // lost_commits_of fills in the rest.
    bool is_known; // if this is false, the other fields mean nothing
    uint64_t count;
    bool count_is_lower_bound;
    // The likely number, if the lost commits were of average size; at least `count`.
    uint64_t estimate;
    // How many more lost commits the check against the database could have missed; INFINITY if
    // there is no bound.
    double hidden;
    double share; // the share of the whole run's work that was lost, from 0 to 1
    bool work_is_lower_bound;

    double tps_before; // throughput just before the failure; NAN if there is none to go by
    double work_s;     // the lost work in seconds at `tps_before`; NAN if that rate is unknown
    // --allow-lost-commits was given, and a failure of the database can explain a loss.
    bool is_allowed;
};

// Call summary_conclude first, which merges the agents' outages.
struct lost_commits lost_commits_of(const struct summary *summary,
                                    const struct workload_rules *workload);
// Returns the number of lost commits as a range, from `count` up to `estimate` plus `hidden`.
struct figure_value lost_commits_value(const struct lost_commits *lost);
// Formats the number of lost commits: "at least 412", "0", or "unknown" if none was found but some
// may be hidden.
struct short_text lost_commits_count_text(const struct lost_commits *lost);
// Says how much work was lost, as in "at least 2.10 s of work at the 980 tps before the failure".
// Returns NULL if nothing was lost, or if the earlier throughput is unknown.
const char *lost_commits_work_text(const struct lost_commits *lost, struct arena *arena);
// Describes the number of lost commits and, if it is known, how many seconds of work they were.
const char *lost_commits_describe(const struct lost_commits *lost, struct arena *arena);
