// One endpoint's statistics second by second, from the samples in a timeline. Every array has a
// value for each second of the run, and lives as long as the arena. A value is NAN where samples
// are missing, and across a restart, a failover or a reset.
#pragma once

#include "controller/figures/timeline.h"

enum server_line {
    LINE_WAL_MIB_PER_S,
    LINE_CHECKPOINT_BUFFERS_PER_S,
    LINE_CACHE_HIT_PERCENT,
    LINE_BLOCKS_READ_PER_S,
    LINE_DEAD_ROWS,
    SERVER_LINES,
};

enum {
    NAMED_WAITS = 7
};

struct server_series {
    size_t sample_count;
    // Each counter's growth in each second. The growth between two samples is spread evenly over
    // the seconds between them.
    double *growth[SERVER_COUNTERS];
    double *lines[SERVER_LINES];
    bool saw_activity;
    double *active_sessions;
    // The most common wait events, and the mean number of sessions in each for every second. If
    // there were more than NAMED_WAITS events, a last entry with a NULL event stands for all the
    // others.
    size_t wait_count;
    const Pb__WaitEvent *waits[NAMED_WAITS + 1];
    double *wait_sessions[NAMED_WAITS + 1];
};

struct server_series server_series_of(const struct summary *summary,
                                      const struct timeline *timeline, size_t endpoint,
                                      struct arena *arena);
// Sums the series of the endpoints that server_totals_include accepts, and sets only `growth` and
// `active_sessions`. A second is NAN if any of those endpoints lacks it. A whole array is NAN if
// the samples missed some of the run's work for that figure.
struct server_series server_series_total(const struct summary *summary,
                                         const struct timeline *timeline, struct arena *arena);

// A checkpoint that began between two samples. Its exact time is unknown, so the checkpoints of one
// period are placed at even distances within it.
struct checkpoint_seen {
    int64_t at_ns;
    int64_t seen_ns; // The time of the first sample that showed the checkpoint.
    bool requested;
};

// Lists the checkpoints of all servers except replicas, in the order of the samples, and returns
// their number.
size_t server_checkpoints(const struct summary *summary, const struct timeline *timeline,
                          struct checkpoint_seen **found, struct arena *arena);
