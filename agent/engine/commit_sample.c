#include "agent/engine/commit_sample.h"

#include "common/base/clock.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

// The report's text and docs/reference/replicas.md quote these values, so change them together.
#define SHORTEST_PAUSE_NS (2 * NS_PER_MS)
#define LONGEST_PAUSE_NS (50 * NS_PER_MS)

enum {
    AGE_PER_PAUSE = 20
};

uint64_t commit_sampler_draw(struct commit_sampler *sampler, int64_t now_ns)
{
    int64_t second = now_ns / NS_PER_S;
    if (second != sampler->second) {
        sampler->earlier_commits = second == sampler->second + 1 ? sampler->commits : 0;
        sampler->commits = 0;
        sampler->second = second;
    }
    sampler->commits++;
    double commits_per_s = (double)MAX(sampler->commits, sampler->earlier_commits);
    uint32_t one_in = (uint32_t)fmin(ceil(commits_per_s / sampler->samples_per_s), UINT32_MAX);
    return random_between(&sampler->random, 1, one_in) == 1 ? one_in : 0;
}

// Makes room by merging neighbouring commits, as long as their combined weight stays within a limit
// of four times the mean weight. Afterwards any two neighbours exceed that limit, so at least about
// half of the capacity is free.
static void thin_out(struct unseen_commits *unseen)
{
    assert(unseen->capacity > 0);
    uint64_t total = 0;
    for (size_t i = 0; i < unseen->count; i++)
        total += unseen->commits[i].commits;
    uint64_t limit = 4 * total / unseen->capacity;

    size_t kept = 1;
    for (size_t i = 1; i < unseen->count; i++) {
        struct sampled_commit *last = &unseen->commits[kept - 1], next = unseen->commits[i];
        uint64_t together = last->commits + next.commits;
        if (together > limit) {
            unseen->commits[kept++] = next;
            continue;
        }
        if (random_fraction(&unseen->random) * (double)together < (double)next.commits)
            *last = next;
        last->commits = together;
    }
    unseen->count = kept;
}

void unseen_commits_add(struct unseen_commits *unseen, const struct sampled_commit *commit)
{
    if (unseen->count == unseen->capacity)
        thin_out(unseen);
    unseen->commits[unseen->count++] = *commit;
}

static void record_lag(const struct unseen_commits *unseen, const struct sampled_commit *commit,
                       bool was_seen, int64_t now_ns, struct replica_lags *lags)
{
    Pb__ReplicaLag sample = PB__REPLICA_LAG__INIT;
    sample.replica = unseen->replica;
    sample.committed_at_us = (uint64_t)(commit->committed_ns / NS_PER_US);
    // A commit that never got a mark was never looked for, so its age says nothing about the lag.
    sample.lag_us = commit->is_marked ? (uint64_t)((now_ns - commit->committed_ns) / NS_PER_US) : 0;
    sample.commits = commit->commits;
    sample.unseen = !was_seen;
    replica_lags_add(lags, &sample);
}

void unseen_commits_mark_seen(struct unseen_commits *unseen,
                              const struct sampled_commit *looked_for, size_t count, int64_t now_ns,
                              struct replica_lags *lags)
{
    size_t kept = 0, at = 0;
    for (size_t i = 0; i < unseen->count; i++) {
        const struct sampled_commit *commit = &unseen->commits[i];
        while (at < count && looked_for[at].number < commit->number)
            at++;
        bool was_looked_for = at < count && looked_for[at].number == commit->number;
        if (!was_looked_for || looked_for[at].sight == COMMIT_UNSEEN) {
            unseen->commits[kept++] = *commit;
        } else if (looked_for[at].sight == COMMIT_SEEN) {
            record_lag(unseen, commit, true, now_ns, lags);
            unseen->latest_seen_ns = MAX(unseen->latest_seen_ns, commit->committed_ns);
        } else {
            // The database lost this commit in a failover. It is recorded as unseen, because
            // leaving it out would hide how far behind the replica was when it took over.
            record_lag(unseen, commit, false, now_ns, lags);
        }
    }
    unseen->count = kept;
}

void unseen_commits_give_up_unmarked(struct unseen_commits *unseen, int64_t before_ns,
                                     struct replica_lags *lags)
{
    size_t kept = 0;
    for (size_t i = 0; i < unseen->count; i++) {
        const struct sampled_commit *commit = &unseen->commits[i];
        if (commit->is_marked || commit->committed_ns >= before_ns)
            unseen->commits[kept++] = *commit;
        else
            record_lag(unseen, commit, false, before_ns, lags);
    }
    unseen->count = kept;
}

void unseen_commits_give_up(struct unseen_commits *unseen, int64_t now_ns,
                            struct replica_lags *lags)
{
    for (size_t i = 0; i < unseen->count; i++)
        record_lag(unseen, &unseen->commits[i], false, now_ns, lags);
    unseen->count = 0;
}

int64_t unseen_commits_pause_ns(const struct unseen_commits *unseen, int64_t now_ns)
{
    // The pause grows with the age of the oldest unseen commit. Skip any that are older than a
    // commit already seen: they may be lost for good, and must not slow the polling for the rest.
    size_t next = 0;
    while (next + 1 < unseen->count && unseen->commits[next].committed_ns < unseen->latest_seen_ns)
        next++;
    int64_t age_ns = unseen->count > 0 ? now_ns - unseen->commits[next].committed_ns : 0;
    return MIN(MAX(age_ns / AGE_PER_PAUSE, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS);
}
