// The schedule of a run with a rate. Times count from the start of the run.
#pragma once

#include "common/base/error.h"
#include "run.pb-c.h"

// True for a workload without a rate.
bool rate_check(const Pb__Workload *workload, struct error *error);
// How many transactions the whole fleet is offered from the start until then, on average.
double rate_offered_by(const Pb__Workload *workload, int64_t at_ns);
// The mean rate between two moments; 0 unless the second is later.
double rate_offered_tps(const Pb__Workload *workload, int64_t from_ns, int64_t to_ns);
double rate_peak_tps(const Pb__Rate *rate);
double rate_warmup_tps(const Pb__Workload *workload);
