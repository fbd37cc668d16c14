// The schedule of a run with a rate. Times count from the start of the run.
#pragma once

#include "common/base/error.h"
#include "run.pb-c.h"

// Checks that the stages of the workload's rate are within bounds and fill its duration. A workload
// without a rate passes.
bool rate_check(const Pb__Workload *workload, struct error *error);
// The expected number of transactions that become due on all agents together, from the start of the
// run until `at_ns`.
double rate_offered_by(const Pb__Workload *workload, int64_t at_ns);
// The mean scheduled rate between two moments. It is 0 unless `to_ns` is later than `from_ns`.
double rate_offered_tps(const Pb__Workload *workload, int64_t from_ns, int64_t to_ns);
double rate_peak_tps(const Pb__Rate *rate);
double rate_warmup_tps(const Pb__Workload *workload);
