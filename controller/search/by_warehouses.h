// The part of searches and sweeps that is specific to TPC-C, where the terminals' keying and think
// times set the pace.
#pragma once

#include "controller/search/criteria.h"

extern const struct varied_setting varied_warehouses, varied_wait_scale;
// The pass criteria of TPC-C steps with and without keying and think times. With those waits, a
// step must reach --min-efficiency. Either way it must meet the standard's 90th-percentile limits,
// unless --require rules take their place.
extern const struct pace_criteria paced_terminal_criteria, unpaced_terminal_criteria;
