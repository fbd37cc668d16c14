// How stale each replica was: the time from an acknowledged commit until the replica showed it. A
// commit belongs to the moment of its acknowledgement, however much later it was seen.
#pragma once

#include "controller/figures/summary.h"

// One replica's lags. Only some commits are sampled, so the histograms weight each sample by the
// number of commits that it represents.
struct replica_summary {
    // The commits of the measured interval.
    uint64_t samples;
    struct histogram seen_us;
    struct histogram unseen_us; // by their age when they were given up
    struct histogram lag_us;    // both together

    struct histogram outside_us;           // the lags of commits in the warm-up and the drain
    uint64_t oldest_unseen_us;             // at the end of the latest second
    char *problem;                         // the first reason why it could not be asked, or NULL
    uint32_t seconds_with_several_servers; // in a row, up to the latest
    bool is_flawed;                        // then it has no samples, and `problem` says why
};

// One for each of the header's replicas; NULL without any.
struct replica_summary *replicas_new(const Pb__Header *header);
void replicas_free(struct replica_summary *replicas, const Pb__Header *header);
void replicas_add_second(struct summary *summary, const Pb__Interval *interval);

// A statistic of one replica's lag. A commit that never became visible is a censored sample: its
// lag is at least its age, and may be infinite. The value is unknown if no commit was sampled.
struct figure_value replica_lag_value(const struct summary *summary, size_t replica,
                                      double statistic);

// One replica's lag by the second of the commit, unseen commits at their ages; NAN without any.
struct lag_series {
    double *commits;
    double *mean_us;
    double *max_us;
};

// One for each replica. It lives as long as the arena.
struct lag_series *lag_series_new(const struct summary *summary, struct arena *arena);
// Give it each second that the summary has recorded.
void lag_series_add(struct lag_series *series, const struct summary *summary,
                    const Pb__Interval *interval);
