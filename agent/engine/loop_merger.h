// Merges the per-second measurements of an agent's loops into one RunSecond message for each
// second, and keeps the agent's status. It reads no clock. Only one thread at a time may use it.
#pragma once

#include "common/base/memory.h"
#include "run.pb-c.h"

#include <stdbool.h>

// One loop's measurements for one second. Each loop delivers seconds 0, 1, 2 and so on, without
// gaps, and marks its last one.
struct loop_second {
    uint32_t loop;
    bool is_measured;
    bool is_last;
    int64_t start_lag_ns;
    int64_t wall_ns; // the wall time since the loop delivered its previous second
    int64_t busy_ns; // the part of `wall_ns` in which the loop was working, not waiting for events
    uint64_t retransmitted;
    struct arena arena;
    Pb__Interval *interval;
    struct loop_second *next;
};

// The agent's CPU time and peak memory since the start of the run.
struct usage_sample {
    int64_t at_ns;
    double cpu_s;
    uint64_t peak_rss_bytes;
};

struct loop_merger;

struct loop_merger *loop_merger_new(const Pb__Catalog *catalog, uint32_t loops, uint32_t endpoints);
// NULL is fine.
void loop_merger_free(struct loop_merger *merger);

// Takes ownership of `second`, which must have been allocated with memory_new.
void loop_merger_add(struct loop_merger *merger, struct loop_second *second);
// Returns whether the next second can be merged: at least one loop has delivered it, and every
// other loop has either delivered it or already ended.
bool loop_merger_has_next(const struct loop_merger *merger);
Pb__RunSecond *loop_merger_next(struct loop_merger *merger, struct usage_sample usage,
                                struct arena *arena);
// Whether every loop's last second has been merged.
bool loop_merger_is_over(const struct loop_merger *merger);
// Returns the agent's status for the run so far. The fields that describe a single second are left
// unset.
Pb__AgentStatus *loop_merger_status(const struct loop_merger *merger, struct usage_sample usage,
                                    struct arena *arena);
