// When a distant host has the slowest transactions of a step that failed, its network may be to
// blame. This checks whether the step would have failed on the other hosts' transactions alone.
#pragma once

#include "controller/figures/network.h"
#include "controller/verdict/verdict.h"

// True only if the figures prove that the hosts that are not distant miss the --require rule too.
// Only an upper limit on a latency percentile, such as 'all.p99<50ms', can be checked in this way.
bool near_hosts_miss_rule(const char *rule, const struct verdict *verdict,
                          const struct network *network);
