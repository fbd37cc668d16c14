// A trend should follow one benchmark, which means one workload with one set of settings. If a
// folder holds the results of several, this module picks one benchmark and skips the rest.
#pragma once

#include "controller/trend/past_result.h"

// Picks the benchmark that the trend follows, which is that of --baseline if it was given. Every
// result with a different workload, or with settings that alternate with the followed ones, gets
// its `skipped_because` set. Returns how many those are. The results must be sorted by their start
// time.
size_t benchmarks_skip_others(struct past_result *results, size_t count, struct arena *arena);
