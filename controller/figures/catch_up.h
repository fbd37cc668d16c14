// What the transactions did while the run worked off the queue that an outage left. Every
// connection is busy then, so conflicts in that time say nothing of the run's own load. Part of a
// summary. Starts as {0}.
#pragma once

#include "common/measure/interval.h"

struct summary;

struct catch_up {
    bool is_under_way; // True from the loss of a connection until the queue is short again.
    // The three sums below cover only the catching up that lay in the measured interval.
    uint64_t retries;
    uint64_t retry_us;
    uint64_t database_us;
};

void catch_up_add_second(struct summary *summary, const Pb__Interval *interval);
