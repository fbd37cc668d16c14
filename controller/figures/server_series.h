// One endpoint's statistics over time, from the samples in a timeline. Every array has a value for
// each sample, NAN where there is none, and lives as long as the arena.
#pragma once

#include "controller/figures/timeline.h"

// Each covers the stretch since the sample before.
enum server_rate {
    RATE_WAL_MIB_PER_S,
    RATE_CHECKPOINT_BUFFERS_PER_S,
    RATE_CACHE_HIT_PERCENT,
    RATE_BLOCKS_READ_PER_S,
    SERVER_RATES,
};

enum {
    NAMED_WAITS = 7
};

struct server_series {
    size_t count;
    double *at_s; // rising
    double *rates[SERVER_RATES];
    bool saw_activity;
    // The commonest wait events, and then "other" if there were more.
    size_t wait_count;
    const char *wait_names[NAMED_WAITS + 1];
    double *wait_sessions[NAMED_WAITS + 1];
};

struct server_series server_series_of(const struct timeline *timeline, size_t endpoint,
                                      struct arena *arena);

struct checkpoint_seen {
    int64_t at_ns; // of the first sample that counts it
    bool requested;
};

// Those of all endpoints, in time order. Returns how many.
size_t server_checkpoints(const struct timeline *timeline, struct checkpoint_seen **found,
                          struct arena *arena);
