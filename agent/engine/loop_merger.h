// Merges the seconds of an agent's loops into RunSeconds, and keeps the agent's status. It has no
// clock of its own. One thread at a time.
#pragma once

#include "common/base/memory.h"
#include "run.pb-c.h"

#include <stdbool.h>

// One second of one loop. Each loop gives seconds 0, 1, 2 and so on, up to its last.
struct loop_second {
    uint32_t loop;
    bool is_measured;
    bool is_last;
    int64_t start_lag_ns;
    int64_t wall_ns; // since the second before it was handed over
    int64_t busy_ns; // of those
    uint64_t retransmitted;
    struct arena arena;
    Pb__Interval *interval;
    struct loop_second *next;
};

// The process's use of the machine since the start of the run.
struct usage_sample {
    int64_t at_ns;
    double cpu_s;
    uint64_t peak_rss_bytes;
};

struct loop_merger;

struct loop_merger *loop_merger_new(const Pb__Catalog *catalog, uint32_t loops, uint32_t endpoints);
// NULL is fine.
void loop_merger_free(struct loop_merger *merger);

// Takes over `second`, which comes from memory_new.
void loop_merger_add(struct loop_merger *merger, struct loop_second *second);
// Whether every loop has given the next second, or has ended before it while another has not.
bool loop_merger_has_next(const struct loop_merger *merger);
Pb__RunSecond *loop_merger_next(struct loop_merger *merger, struct usage_sample usage,
                                struct arena *arena);
// Whether every loop's last second has been merged.
bool loop_merger_is_over(const struct loop_merger *merger);
// Without the figures of the last second.
Pb__AgentStatus *loop_merger_status(const struct loop_merger *merger, struct usage_sample usage,
                                    struct arena *arena);
