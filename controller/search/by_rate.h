// Steps at a rate, for any workload: which rate comes next, and how such a step falls short.
#pragma once

#include "controller/search/criteria.h"

extern const struct varied_setting varied_rate;
extern const struct pace_criteria rate_criteria;

// The lowest rate at which a step of that length has enough transactions to be judged.
double rate_search_floor_tps(int64_t duration_ns);
// The most that any step has achieved, the probe included.
double rate_search_peak_tps(const struct search_history *history);
// What a step that passed has shown: its rate, but never more than it achieved. By chance a step
// may be offered less than its rate, and it passes with a little left undone.
double rate_search_sustained_tps(const struct search_step *step);
