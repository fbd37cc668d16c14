// How stale each replica was: the time from an acknowledged commit until the replica showed it. A
// commit belongs to the moment of its acknowledgement, however much later it was seen.
#pragma once

#include "controller/figures/summary.h"

// One replica's lags. Only some commits are sampled, so the histograms weight each sample by the
// number of commits that it represents.
struct replica_summary {
    // `samples` and the next three histograms cover the commits of the measured interval.
    uint64_t samples;
    struct histogram seen_us;
    // The commits that the replica was never seen to show, by their age when the agent stopped
    // waiting.
    struct histogram unseen_us;
    struct histogram lag_us; // seen_us and unseen_us together

    struct histogram outside_us; // the lags of commits in the warm-up and the drain
    // The age of the oldest sampled commit that the replica did not show yet, at the end of the
    // latest second.
    uint64_t oldest_unseen_us;
    char *problem; // The first reason why the replica's lag could not be read, or NULL.
    // For how many seconds in a row, up to the latest, several servers answered at the replica's
    // address.
    uint32_t seconds_with_several_servers;
    // The replica's lag cannot be measured. Its samples were discarded, and `problem` says why.
    bool is_flawed;
};

// Returns an array with an entry for each of the header's replicas, or NULL if there are none.
struct replica_summary *replicas_new(const Pb__Header *header);
void replicas_free(struct replica_summary *replicas, const Pb__Header *header);
void replicas_add_second(struct summary *summary, const Pb__Interval *interval);

// A statistic of one replica's lag. A commit that never became visible is a censored sample: its
// lag is at least its age, and may be infinite. The value is unknown if no commit was sampled.
struct figure_value replica_lag_value(const struct summary *summary, size_t replica,
                                      double statistic);

// One replica's lag for each second of the run, by the second in which the commits were made. A
// commit that was never seen on the replica counts with its age. A second without sampled commits
// has NAN.
struct lag_series {
    double *commits;
    double *mean_us;
    double *max_us;
};

// Returns an array with an empty series for each replica. It lives as long as the arena.
struct lag_series *lag_series_new(const struct summary *summary, struct arena *arena);
// Adds one second's lag samples to the array from lag_series_new. Call it for each second that the
// summary has recorded.
void lag_series_add(struct lag_series *series, const struct summary *summary,
                    const Pb__Interval *interval);
