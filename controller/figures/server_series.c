#include "controller/figures/server_series.h"

#include "common/base/clock.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_WAIT_KINDS = 256
};

struct wait_kind {
    const Pb__WaitEvent *event;
    uint64_t sessions;
};

// A counter falls after a restart or a reset; nothing is known about that stretch.
static double growth(uint64_t before, uint64_t now)
{
    return now >= before ? (double)(now - before) : NAN;
}

// For the latest of the series' samples, which is `now`.
static void set_rates(struct server_series *series, const Pb__ServerSample *before,
                      const Pb__ServerSample *now)
{
    size_t at = series->count - 1;
    double seconds = clock_seconds(now->at_ns - before->at_ns);
    if (before->wal && now->wal)
        series->rates[RATE_WAL_MIB_PER_S][at] =
            growth(before->wal->bytes, now->wal->bytes) / (1 << 20) / seconds;
    if (before->checkpoints && now->checkpoints)
        series->rates[RATE_CHECKPOINT_BUFFERS_PER_S][at] =
            growth(before->checkpoints->buffers_written, now->checkpoints->buffers_written) /
            seconds;
    if (before->cache && now->cache) {
        double hit = growth(before->cache->blocks_hit, now->cache->blocks_hit);
        double missed = growth(before->cache->blocks_read, now->cache->blocks_read);
        series->rates[RATE_BLOCKS_READ_PER_S][at] = missed / seconds;
        if (hit + missed > 0)
            series->rates[RATE_CACHE_HIT_PERCENT][at] = 100 * hit / (hit + missed);
    }
}

// `count` if it is not among them.
static size_t find_wait(const struct wait_kind *kinds, size_t count, const Pb__WaitEvent *event)
{
    size_t index = 0;
    while (index < count && (strcmp(kinds[index].event->name, event->name) != 0 ||
                             strcmp(kinds[index].event->type, event->type) != 0))
        index++;
    return index;
}

static int commonest_first(const void *left, const void *right)
{
    const struct wait_kind *a = left;
    const struct wait_kind *b = right;
    return (a->sessions < b->sessions) - (a->sessions > b->sessions);
}

static size_t rank_waits(const Pb__Activity *const *activities, size_t sample_count,
                         struct wait_kind kinds[MAX_WAIT_KINDS])
{
    size_t count = 0;
    for (size_t i = 0; i < sample_count; i++) {
        const Pb__Activity *activity = activities[i];
        for (size_t w = 0; activity != NULL && w < activity->n_waits; w++) {
            size_t index = find_wait(kinds, count, activity->waits[w]);
            if (index == MAX_WAIT_KINDS)
                continue;
            if (index == count)
                kinds[count++] = (struct wait_kind){.event = activity->waits[w]};
            kinds[index].sessions += activity->waits[w]->sessions;
        }
    }
    qsort(kinds, count, sizeof *kinds, commonest_first);
    return count;
}

static void set_waits(struct server_series *series, const Pb__Activity *const *activities,
                      struct arena *arena)
{
    struct wait_kind kinds[MAX_WAIT_KINDS];
    size_t kind_count = rank_waits(activities, series->count, kinds);
    size_t named = MIN(kind_count, NAMED_WAITS);
    series->wait_count = MIN(kind_count, NAMED_WAITS + 1);
    for (size_t kind = 0; kind < named; kind++) {
        const Pb__WaitEvent *event = kinds[kind].event;
        series->wait_names[kind] =
            arena_format(arena, "%s%s%s", event->type, event->name[0] ? ": " : "", event->name);
    }
    series->wait_names[named] = "other";
    for (size_t kind = 0; kind <= named; kind++)
        series->wait_sessions[kind] = values_new(arena, series->count);
    for (size_t i = 0; i < series->count; i++) {
        const Pb__Activity *activity = activities[i];
        if (activity == NULL)
            continue;
        series->saw_activity = true;
        for (size_t kind = 0; kind <= named; kind++)
            series->wait_sessions[kind][i] = 0;
        for (size_t w = 0; w < activity->n_waits; w++)
            series->wait_sessions[find_wait(kinds, named, activity->waits[w])][i] +=
                activity->waits[w]->sessions;
    }
}

struct server_series server_series_of(const struct timeline *timeline, size_t endpoint,
                                      struct arena *arena)
{
    size_t most = timeline->sample_count;
    struct server_series series = {.at_s = values_new(arena, most)};
    for (enum server_rate rate = 0; rate < SERVER_RATES; rate++)
        series.rates[rate] = values_new(arena, most);
    const Pb__Activity **activities = arena_new(arena, most + 1, sizeof(const Pb__Activity *));
    const Pb__ServerSample *before = NULL;
    for (size_t i = 0; i < most; i++) {
        const Pb__ServerSample *sample = timeline->samples[i];
        double at_s = fmax(0, clock_seconds(sample->at_ns));
        if (sample->endpoint != endpoint || (before && at_s <= series.at_s[series.count - 1]))
            continue;
        activities[series.count] = sample->activity;
        series.at_s[series.count++] = at_s;
        if (before)
            set_rates(&series, before, sample);
        before = sample;
    }
    set_waits(&series, activities, arena);
    return series;
}

size_t server_checkpoints(const struct timeline *timeline, struct checkpoint_seen **found,
                          struct arena *arena)
{
    *found = arena_new(arena, timeline->sample_count + 1, sizeof **found);
    size_t count = 0;
    const Pb__CheckpointCounters *previous[MAX_ENDPOINTS] = {0};
    for (size_t i = 0; i < timeline->sample_count; i++) {
        const Pb__ServerSample *sample = timeline->samples[i];
        const Pb__CheckpointCounters *now = sample->checkpoints;
        if (now == NULL || sample->endpoint >= MAX_ENDPOINTS)
            continue;
        const Pb__CheckpointCounters *before = previous[sample->endpoint];
        previous[sample->endpoint] = now;
        if (before != NULL && now->timed + now->requested > before->timed + before->requested)
            (*found)[count++] =
                (struct checkpoint_seen){sample->at_ns, now->requested > before->requested};
    }
    return count;
}
