// One second of a run, as intervals.csv and the charts both show it: what ended in that second.
#pragma once

#include "controller/figures/summary.h"

struct second_row {
    uint32_t second;
    // Completed transactions a second. If the load ends within the second, in its part before that.
    double tps;
    double leading_tps; // of the catalog's leading types
    uint64_t measured_leading_count;

    // Only with a rate.
    uint32_t stage; // from 1; 0 outside the stages
    double offered_tps;
    uint64_t due;
    uint64_t waiting; // due and not ended, at the end of the second

    struct histogram loop_lag_us;
    struct histogram connection_wait_us;
    double group_tps[MAX_GROUPS]; // NAN unless the group is at work for the whole second
    size_t type_count;
    size_t scope_count;
    // The outcomes and latencies of each type, of all types together, and of each group. Only the
    // entry for all types also has the parts of the latency.
    struct tally types[];
};

struct second_row *second_row_new(const struct summary *summary);
void second_row_free(struct second_row *row);
// Give it each of the run's seconds in turn.
void second_row_read(struct second_row *row, const struct summary *summary,
                     const Pb__Interval *interval);
