// The part of a search that varies the rate, for any workload: which rate to try next, and when a
// step has failed to keep up.
#pragma once

#include "controller/search/criteria.h"

extern const struct varied_setting varied_rate;
extern const struct pace_criteria rate_criteria;

// The lowest rate at which a step of that length has enough transactions to be judged.
double rate_search_floor_tps(int64_t duration_ns);
// Returns the highest throughput that any step has achieved. That includes the probe, the short run
// at full speed with which a search may begin.
double rate_search_peak_tps(const struct search_history *history);
// The rate to report for a step that passed: the lower of its target and its achieved rate. The
// achieved one can be lower because arrivals are random, and because a step passes with a little
// work left undone.
double rate_search_sustained_tps(const struct search_step *step);
