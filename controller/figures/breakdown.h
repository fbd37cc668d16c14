// Breaks down the measured interval: its latency into parts, such as connection wait and database
// time, and its transactions into types.
#pragma once

#include "controller/figures/summary.h"

// One part's share of the total latency in `time`, and that part's mean over `completed`
// transactions. Both are NAN if there is nothing to divide by.
double time_part_percent(const Pb__TimeSplit *time, enum latency_part part);
double time_part_mean_us(const Pb__TimeSplit *time, enum latency_part part, uint64_t completed);

// Whether this part of the latency applies to the run. An optional part, such as the login, applies
// only if some transaction spent time in it.
bool breakdown_has_part(const struct summary *summary, enum latency_part part);

// One type's share of the completed transactions; 0 if there were none.
double breakdown_mix_percent(const struct summary *summary, size_t type);
