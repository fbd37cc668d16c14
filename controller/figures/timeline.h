// A run second by second, read from its journal. It includes the warm-up and the drain, in which
// the last transactions finish. Every array has one value for each second, NAN where there is none,
// and lives as long as the arena.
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
    // If a second has too few transactions for percentiles, this many seconds are merged, and each
    // of them shows the merged percentiles. Otherwise it is 1.
    size_t merged_s;
    double *us[LATENCY_LINES];
};

struct timeline {
    size_t seconds;
    double *tps; // NAN once the load has ended
    // Like `tps`, but only for the types that the run's throughput counts.
    double *leading_tps;
    // The scheduled rate. It is NAN in a run without a rate, and once the load has ended.
    double *offered_tps;
    // The transactions that were due and had not ended. It is NAN in a run without a rate, and from
    // the load's last second on.
    double *waiting;
    double *group_tps[MAX_GROUPS]; // for each of the catalog's groups
    double *retries;
    double *errors; // transactions that failed or whose commit was never answered
    // An entry for each transaction type, then one for all types together, then one for each group.
    struct latency_timeline *latency;
    // The mean time that a completed transaction spent in each part of the latency.
    double *mean_us[LATENCY_PARTS];
    struct lag_series *replica_lags; // for each of the header's replicas

    size_t sample_count;
    Pb__ServerSample **samples; // the server samples of all endpoints, in time order
};

// If this succeeds, call timeline_fini afterwards.
bool timeline_read(struct timeline *timeline, const struct summary *summary, const char *folder,
                   struct arena *arena, struct error *error);
// Like timeline_read, but it reads only the server samples.
bool timeline_read_samples(struct timeline *timeline, const char *folder, struct error *error);
void timeline_fini(struct timeline *timeline);

// Returns `leading_tps` converted to the unit of `row`, such as New-Orders per minute. The array
// lives as long as the arena.
double *timeline_throughput(const struct timeline *timeline, const struct figure_row *row,
                            struct arena *arena);

// `count` values, all NAN.
double *values_new(struct arena *arena, size_t count);
