// Finds the causes of stalls and of dips in throughput.
#include "controller/diagnosis/evidence.h"

#include "common/base/clock.h"
#include "common/base/text.h"

#include <stdlib.h>

enum {
    // Dips are looked for only if the usual throughput is at least this. Below it, chance alone can
    // halve a second's count.
    LEAST_USUAL_TPS = 30
};

static const struct {
    const char *cause;
    const char *label;
} episode_words[EPISODE_KINDS] = {
    [EPISODE_BLOCKER] = {"lock_blocker", "lock"},
    [EPISODE_STANDBY] = {"sync_replication", "sync standby"},
    [EPISODE_WAL_FLUSH] = {"wal_flush", "WAL flushes"},
    [EPISODE_DATA_READ] = {"cache", "data file reads"},
    [EPISODE_CHECKPOINT] = {"checkpoints", "checkpoint"},
};

struct slow_moment diagnosis_of_moment(const struct summary *summary, int64_t from_ns,
                                       int64_t to_ns, struct arena *arena)
{
    struct slow_moment moment = {.from_ns = from_ns, .to_ns = to_ns};
    for (enum episode_kind kind = 0; kind < EPISODE_KINDS && !moment.cause; kind++) {
        const struct episode_list *list = &summary->server_events->episodes[kind];
        const struct episode *longest = NULL;
        int64_t covered_ns = 0, longest_ns = 0;
        for (size_t i = 0; i < list->count; i++) {
            int64_t overlap_ns = episode_overlap_ns(&list->items[i], from_ns, to_ns);
            covered_ns += overlap_ns;
            if (overlap_ns > longest_ns) {
                longest = &list->items[i];
                longest_ns = overlap_ns;
            }
        }
        if (!longest || 2 * covered_ns < to_ns - from_ns)
            continue;
        const char *event =
            events_owner_of_session(summary->whole->header, longest->session.application);
        moment.cause = event ? "event" : episode_words[kind].cause;
        moment.label = event ? "the event's lock"
                       : longest->session.pid
                           ? arena_format(arena, "lock, pid %u", longest->session.pid)
                           : episode_words[kind].label;
    }
    return moment;
}

static bool is_dip(const struct summary *summary, const struct timeline *timeline, size_t second)
{
    double usual_tps = summary->offered ? timeline->offered_tps[second] : summary_tps(summary);
    int64_t end_ns = (int64_t)(second + 1) * NS_PER_S;
    return summary_covers_second(summary, (uint32_t)second) &&
           end_ns <= summary->counted.thinning_ns && usual_tps >= LEAST_USUAL_TPS &&
           timeline->tps[second] < usual_tps / 2;
}

static int longest_moment_first(const void *left, const void *right)
{
    const struct slow_moment *a = left, *b = right;
    int64_t longer_ns = (a->to_ns - a->from_ns) - (b->to_ns - b->from_ns);
    return longer_ns ? (longer_ns < 0) - (longer_ns > 0)
                     : (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

size_t diagnosis_slow_moments(const struct summary *summary, const struct timeline *timeline,
                              struct slow_moment **found, struct arena *arena)
{
    const struct outages *outages = &summary->outages;
    struct slow_moment *moments = *found =
        arena_new(arena, outages->stall_count + timeline->seconds / 2 + 1, sizeof *moments);
    size_t count = 0;
    for (size_t i = 0; i < outages->stall_count; i++) {
        moments[count] = diagnosis_of_moment(summary, outages->stalls[i].start_ns,
                                             outages->stalls[i].end_ns, arena);
        count += moments[count].cause != NULL;
    }
    for (size_t second = 0; second < timeline->seconds; second++) {
        int64_t from_ns = (int64_t)second * NS_PER_S;
        while (second < timeline->seconds && is_dip(summary, timeline, second))
            second++;
        int64_t to_ns = (int64_t)second * NS_PER_S;
        if (to_ns == from_ns || outages_interrupt(outages, from_ns, to_ns))
            continue;
        moments[count] = diagnosis_of_moment(summary, from_ns, to_ns, arena);
        count += moments[count].cause != NULL;
    }
    qsort(moments, count, sizeof *moments, longest_moment_first);
    return count;
}
