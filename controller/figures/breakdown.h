// The measured interval taken apart: its latency by cause, and its transactions by type.
#pragma once

#include "controller/figures/summary.h"

// One part's share of all latency, and its mean for each transaction. Both are NAN if nothing was
// measured.
double time_part_percent(const Pb__TimeSplit *time, enum latency_part part);
double time_part_mean_us(const Pb__TimeSplit *time, enum latency_part part, uint64_t completed);

// Whether the run has that part at all.
bool breakdown_has_part(const struct summary *summary, enum latency_part part);

// One type's share of the completed transactions; 0 if there were none.
double breakdown_mix_percent(const struct summary *summary, size_t type);
