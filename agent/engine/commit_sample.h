// A weighted random sample of a loop's commits, for measuring replication lag. Each sampled commit
// is kept until it is visible on the replica. Its weight is the number of commits that it
// represents, so on average every commit counts once, whether it was made in a fast or a slow
// period. Nothing here reads a clock. Times count from the start of the run.
#pragma once

#include "common/base/random.h"
#include "common/measure/replica_lags.h"

// To initialise it, set `random` and `samples_per_s` and leave the rest zero.
struct commit_sampler {
    struct random random;
    double samples_per_s;
    int64_t second;
    uint64_t commits; // the commits so far in `second`
    uint64_t earlier_commits;
};

// Call this for each commit. Returns the commit's weight (how many commits it represents), or 0 if
// it is not chosen for the sample.
uint64_t commit_sampler_draw(struct commit_sampler *sampler, int64_t now_ns);

enum commit_sight {
    COMMIT_UNSEEN,
    COMMIT_SEEN,
    COMMIT_REPLACED, // the replica shows a different commit under its key, so the database lost it
};

struct sampled_commit {
    uint64_t number; // a sequence number, which is higher for later commits
    int64_t committed_ns;
    uint64_t commits; // its weight: how many commits it represents
    enum commit_sight sight;
    bool is_marked; // true once `key` or `position` is set, so a replica can be searched for it
    // A commit is recognised on the replica either by `key`, which the workload sets, or by
    // `position`, a position in the write-ahead log (WAL).
    int32_t key[4];
    int64_t position;
    // When to read the primary again, and lower `position` to what it has flushed by then; 0 for
    // never.
    int64_t flushed_by_ns;
};

// The sampled commits that are not yet visible on one replica, oldest first.
struct unseen_commits {
    uint32_t replica;
    struct random random;
    int64_t latest_seen_ns; // the commit time of the latest commit that was seen on the replica
    size_t count;
    size_t capacity; // at least 8
    struct sampled_commit *commits;
};

// Adds a commit. When the list is full, neighbouring commits are merged: one of them is kept,
// chosen at random in proportion to its weight, and takes the weight of both.
void unseen_commits_add(struct unseen_commits *unseen, const struct sampled_commit *commit);
// Removes the commits that a query on the replica found, and records their replication lags.
// `looked_for` holds copies of the commits that were queried, in order, with their `sight` set.
void unseen_commits_mark_seen(struct unseen_commits *unseen,
                              const struct sampled_commit *looked_for, size_t count, int64_t now_ns,
                              struct replica_lags *lags);
// Stops waiting for all the commits, and records each as unseen. Its age is then a lower bound on
// its lag (a censored value).
void unseen_commits_give_up(struct unseen_commits *unseen, int64_t now_ns,
                            struct replica_lags *lags);
// Stops waiting for the commits from before `before_ns` that still have no WAL position. They are
// recorded as unseen without an age, because the replica was never asked for them.
void unseen_commits_give_up_unmarked(struct unseen_commits *unseen, int64_t before_ns,
                                     struct replica_lags *lags);
// Returns how long to pause before querying the replica again. This is also the resolution with
// which lag is measured.
int64_t unseen_commits_pause_ns(const struct unseen_commits *unseen, int64_t now_ns);
