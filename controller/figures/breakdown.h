// The measured interval taken apart: its latency by cause, its transactions by type, and the work
// that it leaves out.
#pragma once

#include "controller/figures/summary.h"

enum time_part {
    PART_DATABASE,
    PART_RETRIES,
    PART_CONNECTION_WAIT,
    PART_LOOP_LAG,
    TIME_PARTS,
};

// NAN where there is nothing to divide by.
double time_part_percent(const Pb__TimeSplit *time, enum time_part part);
double time_part_mean_us(const Pb__TimeSplit *time, enum time_part part, uint64_t completed);

// One type's share of the completed transactions; 0 if there were none.
double breakdown_mix_percent(const struct summary *summary, size_t type);

// The ages of the transactions of all types that the measured figures lack.
struct left_out {
    struct spread open_at_end_us;
    struct spread unfinished_us;
};

struct left_out breakdown_left_out(const struct summary *summary);
