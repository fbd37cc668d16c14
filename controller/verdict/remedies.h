// A finding's usual remedy is a guess, made without knowing the cause. Where the diagnosis knows
// the cause, these replace the guess, so that a report never gives contrary advice. They change no
// finding's status.
#pragma once

#include "controller/figures/summary.h"

// For a queue, a shortfall or a fall in throughput.
const char *remedy_for_slowness(const struct summary *summary, const char *guess);
// For the run's stalls.
const char *remedy_for_stalls(const struct summary *summary, const char *guess);
