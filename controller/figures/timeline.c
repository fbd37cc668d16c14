#include "controller/figures/timeline.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/measure/catalog.h"
#include "controller/figures/replicas.h"
#include "controller/figures/second_row.h"
#include "controller/journal/journal.h"

#include <math.h>
#include <stdlib.h>

enum {
    // The number of transactions wanted behind each point of a latency chart.
    WANTED_PER_POINT = 100,
    FEWEST_POINTS = 30,
    MOST_MERGED_S = 30,
};

static const double line_percents[LATENCY_LINES] = {50, 90, 99, 100};

double *values_new(struct arena *arena, size_t count)
{
    double *values = arena_new(arena, count + 1, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    return values;
}

static size_t seconds_to_merge(uint64_t completed, size_t seconds)
{
    double wanted = WANTED_PER_POINT * (double)seconds / fmax(1, (double)completed);
    double most = fmin(MOST_MERGED_S, (double)seconds / FEWEST_POINTS);
    return (size_t)fmax(1, fmin(wanted, most));
}

static void allocate(struct timeline *timeline, const struct summary *summary, struct arena *arena)
{
    size_t seconds = summary->order.next_second;
    size_t scopes = catalog_scope_of_group(summary->catalog, summary->catalog->n_groups);
    *timeline = (struct timeline){
        .seconds = seconds,
        .leading_tps = values_new(arena, seconds),
        .tps = values_new(arena, seconds),
        .offered_tps = values_new(arena, seconds),
        .waiting = values_new(arena, seconds),
        .retries = values_new(arena, seconds),
        .errors = values_new(arena, seconds),
        .latency = arena_new(arena, scopes, sizeof *timeline->latency),
        .replica_lags = lag_series_new(summary, arena),
    };
    for (size_t group = 0; group < summary->catalog->n_groups; group++)
        timeline->group_tps[group] = values_new(arena, seconds);
    for (size_t type = 0; type < scopes; type++) {
        struct latency_timeline *latency = &timeline->latency[type];
        latency->merged_s = seconds_to_merge(
            outcomes_completed(&summary->whole_run->types[type].measured.outcomes), seconds);
        for (int line = 0; line < LATENCY_LINES; line++)
            latency->us[line] = values_new(arena, seconds);
    }
    for (int part = 0; part < LATENCY_PARTS; part++)
        timeline->mean_us[part] = values_new(arena, seconds);
}

static void set_latency_point(struct latency_timeline *latency, const struct histogram *merged,
                              size_t last_second)
{
    for (int line = 0; line < LATENCY_LINES && merged->spread.count > 0; line++) {
        uint64_t us = line == LATENCY_MAX ? merged->spread.max
                                          : histogram_percentile(merged, line_percents[line]);
        for (size_t second = last_second - last_second % latency->merged_s; second <= last_second;
             second++)
            latency->us[line][second] = (double)us;
    }
}

static void add_counts(struct timeline *timeline, const struct summary *summary,
                       const struct second_row *row)
{
    const struct tally *all = &row->types[row->type_count];
    uint32_t second = row->second;
    int64_t end_ns = (second + INT64_C(1)) * NS_PER_S;
    // Show throughput only for seconds that were under load to their end. After the load, a rate
    // would only look like a collapse, and a part of a second is too noisy to stand beside whole
    // ones. A run of --transactions always shows its first second.
    if (end_ns <= summary->load_end_ns || (second == 0 && summary->counted.done > 0)) {
        timeline->tps[second] = row->tps;
        timeline->leading_tps[second] = row->leading_tps;
        if (summary->offered)
            timeline->offered_tps[second] = row->offered_tps;
    }
    // Leave out the last second. The backlog is given up then, which would look as if the database
    // had caught up.
    if (summary->offered && end_ns < summary->load_end_ns)
        timeline->waiting[second] = (double)row->waiting;
    for (size_t group = 0; group < summary->catalog->n_groups; group++)
        timeline->group_tps[group][second] = row->group_tps[group];
    timeline->retries[second] = (double)all->outcomes.retries;
    timeline->errors[second] = (double)(all->outcomes.failed + all->outcomes.unknown);
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
        timeline->mean_us[part][second] =
            time_part_mean_us(&all->time, part, outcomes_completed(&all->outcomes));
}

static void add_latencies(struct timeline *timeline, const struct second_row *row,
                          struct histogram *merged)
{
    size_t seconds_done = (size_t)row->second + 1;
    for (size_t type = 0; type < row->scope_count; type++) {
        struct latency_timeline *latency = &timeline->latency[type];
        if (latency->merged_s == 1) {
            set_latency_point(latency, &row->types[type].latency_us, row->second);
            continue;
        }
        histogram_add(&merged[type], &row->types[type].latency_us);
        if (seconds_done % latency->merged_s == 0 || seconds_done == timeline->seconds) {
            set_latency_point(latency, &merged[type], row->second);
            histogram_reset(&merged[type]);
        }
    }
}

static void add_sample(struct timeline *timeline, const Pb__ServerSample *sample)
{
    size_t count = timeline->sample_count++;
    if ((count & (count - 1)) == 0)
        timeline->samples =
            memory_resize(timeline->samples, 2 * count + 1, sizeof(Pb__ServerSample *));
    timeline->samples[count] = message_clone(&sample->base);
}

bool timeline_read(struct timeline *timeline, const struct summary *summary, const char *folder,
                   struct arena *arena, struct error *error)
{
    struct journal_reader *reader = journal_open(folder, error);
    if (reader == NULL)
        return false;
    allocate(timeline, summary, arena);
    struct second_row *row = second_row_new(summary);
    struct histogram *merged = memory_new(row->scope_count, sizeof *merged);
    for (const Pb__Record *record; (record = journal_next(reader)) != NULL;) {
        if (record->kind_case == PB__RECORD__KIND_SERVER_SAMPLE)
            add_sample(timeline, record->server_sample);
        // The journal of a run that still goes on may have grown since the summary was made.
        if (record->kind_case != PB__RECORD__KIND_INTERVAL ||
            record->interval->second >= timeline->seconds)
            continue;
        second_row_read(row, summary, record->interval);
        add_counts(timeline, summary, row);
        add_latencies(timeline, row, merged);
        lag_series_add(timeline->replica_lags, summary, record->interval);
    }
    second_row_free(row);
    free(merged);
    journal_reader_free(reader);
    return true;
}

bool timeline_read_samples(struct timeline *timeline, const char *folder, struct error *error)
{
    struct journal_reader *reader = journal_open(folder, error);
    if (reader == NULL)
        return false;
    *timeline = (struct timeline){0};
    for (const Pb__ServerSample *sample; (sample = journal_next_server_sample(reader)) != NULL;)
        add_sample(timeline, sample);
    journal_reader_free(reader);
    return true;
}

double *timeline_throughput(const struct timeline *timeline, const struct figure_row *row,
                            struct arena *arena)
{
    double *values = values_new(arena, timeline->seconds);
    for (size_t second = 0; second < timeline->seconds; second++)
        values[second] = row_throughput(row, timeline->leading_tps[second], 1);
    return values;
}

void timeline_fini(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->sample_count; i++)
        message_free(timeline->samples[i]);
    free(timeline->samples);
}
