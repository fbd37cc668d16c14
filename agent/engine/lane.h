// One loop's part of a run, on a thread of its own: it opens its pools, runs them from the start to
// the end of the drain, and hands over each second. One other thread calls these functions.
#pragma once

#include "agent/engine/part.h"
#include "agent/engine/ticks.h"

// Both run on the lane's thread, and must not wait.
struct lane_hooks {
    // Called once; `error` is NULL when every connection is open.
    void (*opened)(void *context, const struct error *error, bool shares_database_host);
    // Takes over `second`. By the last one, the lane's connections are closed.
    void (*second_ended)(void *context, struct loop_second *second);
    void *context;
};

struct lane;

// NULL when no thread can be had.
struct lane *lane_new(const struct part *part, uint32_t index, struct lane_hooks hooks,
                      struct error *error);
// Abandons whatever is under way and joins the thread. NULL is fine.
void lane_free(struct lane *lane);

// Call once, after the lane has opened.
void lane_start(struct lane *lane, int64_t start_clock_ns);
// Call after lane_start.
void lane_stop(struct lane *lane, int64_t at_ns);
