// One second of a run, as intervals.csv and the charts both show it: what ended in that second.
#pragma once

#include "controller/figures/summary.h"

struct second_row {
    uint32_t second;
    // Completed transactions per second. If the load ends within this second, it is the rate in the
    // part before that end.
    double tps;
    // Like `tps`, but only for the types that the run's throughput counts.
    double leading_tps;
    uint64_t measured_leading_count;

    // The next four fields are set only in a run with --rate.
    uint32_t stage; // from 1; 0 outside the stages
    double offered_tps;
    uint64_t due;
    // The number of transactions that were due and had not ended at the end of the second.
    uint64_t waiting;

    struct histogram loop_lag_us;
    struct histogram connection_wait_us;
    // Each group's throughput. It is NAN unless the group ran for all of this second.
    double group_tps[MAX_GROUPS];
    size_t type_count;
    size_t scope_count;
    // The outcomes and latencies of each type, of all types together, and of each group. Only the
    // entry for all types also has the parts of the latency.
    struct tally types[];
};

struct second_row *second_row_new(const struct summary *summary);
void second_row_free(struct second_row *row);
// Fills `row` from one second of the journal. Call it for each of the run's seconds in order,
// because `waiting` carries over.
void second_row_read(struct second_row *row, const struct summary *summary,
                     const Pb__Interval *interval);
