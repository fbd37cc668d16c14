// Keeps a history to one benchmark, where a folder holds the results of several.
#pragma once

#include "controller/trend/past_result.h"

// Gives the results of other benchmarks a reason to be skipped, and returns how many they are. The
// results must be in order of their start.
size_t benchmarks_skip_others(struct past_result *results, size_t count, struct arena *arena);
