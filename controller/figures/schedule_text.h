// The schedule of a run with a rate, in words.
#pragma once

#include "common/base/text.h"
#include "run.pb-c.h"

// Formats a stage's rate in transactions a second: "500", or "500..2,000" for a ramp.
struct short_text schedule_stage_text(const Pb__RateStage *stage);
// "500 tps with Poisson arrivals", "3 stages of up to 2,000 tps with even arrivals"
const char *schedule_describe(const Pb__Rate *rate, struct arena *arena);
