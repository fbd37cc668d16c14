// A time for which the controller did not run, and so answered no agent.
#pragma once

#include "common/base/clock.h"

// A shorter gap does not count as a pause. This is five times the period at which the supervisor's
// thread wakes.
#define SHORTEST_CONTROLLER_PAUSE_NS (500 * NS_PER_MS)

struct controller_pause {
    int64_t from_ns;
    int64_t length_ns; // 0 for no pause
};
