// A run second by second, warm-up and drain included, read from its journal. Every array has one
// value for each second, NAN where there is none, and lives as long as the arena.
#pragma once

#include "controller/figures/breakdown.h"

enum latency_line {
    LATENCY_P50,
    LATENCY_P90,
    LATENCY_P99,
    LATENCY_MAX,
    LATENCY_LINES,
};

struct latency_timeline {
    // Where transactions are few, this many seconds share the percentiles of their merged counts.
    size_t merged_s;
    double *us[LATENCY_LINES];
};

struct timeline {
    size_t seconds;
    double *tps;                   // NAN in the drain
    double *leading_tps;           // the same, of the catalog's leading types
    double *offered_tps;           // the same; only with a rate
    double *waiting;               // due and not ended; only with a rate, and before the load ends
    double *group_tps[MAX_GROUPS]; // for each of the catalog's groups
    double *retries;
    double *errors;                   // failed or unknown
    struct latency_timeline *latency; // for each scope; see catalog_scope_of_group
    double *mean_us[LATENCY_PARTS];   // for each transaction completed
    struct lag_series *replica_lags;  // for each of the header's replicas

    size_t sample_count;
    Pb__ServerSample **samples; // of all endpoints, in time order
};

// Call timeline_fini afterwards, unless it fails.
bool timeline_read(struct timeline *timeline, const struct summary *summary, const char *folder,
                   struct arena *arena, struct error *error);
// The same, but it sets only the samples.
bool timeline_read_samples(struct timeline *timeline, const char *folder, struct error *error);
void timeline_fini(struct timeline *timeline);

// The leading types' series in the unit of a throughput's row, in the arena.
double *timeline_throughput(const struct timeline *timeline, const struct figure_row *row,
                            struct arena *arena);

// `count` values, all NAN.
double *values_new(struct arena *arena, size_t count);
