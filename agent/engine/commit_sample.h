// A bounded sample of a loop's commits, kept until a replica shows them. Each stands for so many
// commits that, on average, every commit counts once: no moment is favoured, fast or slow. Nothing
// here reads a clock. Times count from the start of the run.
#pragma once

#include "common/base/random.h"
#include "common/measure/replica_lags.h"

// Starts with only these two set.
struct commit_sampler {
    struct random random;
    double samples_per_s;
    int64_t second;
    uint64_t commits; // in that second so far
    uint64_t earlier_commits;
};

// Call for each commit. Returns how many commits it stands for, or 0 if it is not in the sample.
uint64_t commit_sampler_draw(struct commit_sampler *sampler, int64_t now_ns);

enum commit_sight {
    COMMIT_UNSEEN,
    COMMIT_SEEN,
    COMMIT_REPLACED, // the replica shows another in its place, so the database has lost it
};

struct sampled_commit {
    uint64_t number; // rises
    int64_t committed_ns;
    uint64_t commits; // that it stands for
    enum commit_sight sight;
    bool is_marked; // so that it can be looked for
    // Either the workload's own mark, or a position in the write-ahead log.
    int32_t key[4];
    int64_t position;
    int64_t flushed_by_ns; // when to lower the position to what was flushed; 0 for never
};

// The sampled commits that one replica has not shown, oldest first.
struct unseen_commits {
    uint32_t replica;
    struct random random;
    int64_t latest_seen_ns; // when the latest commit that it showed was acknowledged
    size_t count;
    size_t capacity; // at least 8
    struct sampled_commit *commits;
};

// When it is full, neighbours are merged into one of them, drawn by their weights.
void unseen_commits_add(struct unseen_commits *unseen, const struct sampled_commit *commit);
// Takes out those that a look found, and records their lags. `looked_for` are copies, in order.
void unseen_commits_mark_seen(struct unseen_commits *unseen,
                              const struct sampled_commit *looked_for, size_t count, int64_t now_ns,
                              struct replica_lags *lags);
// Records them all as unseen, by their ages.
void unseen_commits_give_up(struct unseen_commits *unseen, int64_t now_ns,
                            struct replica_lags *lags);
// Records those acknowledged before then that still have no mark as unseen, without an age.
void unseen_commits_give_up_unmarked(struct unseen_commits *unseen, int64_t before_ns,
                                     struct replica_lags *lags);
// The pause before the next look, which is the resolution of the lags.
int64_t unseen_commits_pause_ns(const struct unseen_commits *unseen, int64_t now_ns);
