#include "controller/figures/server_series.h"

#include "common/base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_RANKED_WAITS = 256,
    MOST_CHECKPOINTS_IN_PERIOD = 64, // more could not be told apart on a chart
};

struct wait_kind {
    const Pb__WaitEvent *event;
    double sessions;
};

struct series_builder {
    const struct summary *summary;
    size_t seconds;
    struct server_series series;
    int64_t usual_ns; // the usual time between two samples
    // For each counter and second, how much of that second lies between two usable samples.
    double *covered_s[SERVER_COUNTERS];
    double *watched_s; // how much of each second the snapshots of sessions cover
    const Pb__ServerSample *with_tables;
};

static int shortest_first(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

// The median time between two samples, but at least a second.
static int64_t usual_distance_ns(const Pb__ServerSample *const *samples, size_t count)
{
    int64_t *distances = memory_new(count + 1, sizeof *distances);
    for (size_t i = 1; i < count; i++)
        distances[i] = samples[i]->at_ns - samples[i - 1]->at_ns;
    qsort(distances, count, sizeof *distances, shortest_first);
    int64_t usual_ns = MAX(distances[count / 2], NS_PER_S);
    free(distances);
    return usual_ns;
}

static bool spans_outage(const struct summary *summary, const Pb__ServerSample *sample,
                         const struct server_growth *growth)
{
    const struct outages *outages = &summary->outages;
    for (size_t i = 0; i < outages->count; i++) {
        const struct outage *outage = &outages->merged[i];
        if (outage->endpoints >> sample->endpoint & 1 && outage->start_ns < sample->at_ns &&
            outage->end_ns > growth->previous_ns)
            return true;
    }
    return false;
}

// Whether the chart must leave a gap before this sample, because the server restarted, samples are
// missing, or an outage lay in between. A line across that time would show activity that nobody
// observed.
static bool follows_gap(const struct series_builder *builder, const Pb__ServerSample *sample,
                        const struct server_growth *growth)
{
    int64_t length_ns = sample->at_ns - growth->previous_ns;
    if (!growth->continues || length_ns > 3 * builder->usual_ns)
        return true;
    if (sample->identity && length_ns < builder->usual_ns * 3 / 2)
        return false;
    return spans_outage(builder->summary, sample, growth);
}

// Adds `per_s` to each second, for as long as the second and the period overlap.
static void spread_over(const struct series_builder *builder, double *values, int64_t from_ns,
                        int64_t to_ns, double per_s)
{
    to_ns = MIN(to_ns, (int64_t)builder->seconds * NS_PER_S);
    for (int64_t at_ns = MAX(from_ns, 0); at_ns < to_ns;) {
        int64_t second = at_ns / NS_PER_S, next_ns = MIN((second + 1) * NS_PER_S, to_ns);
        server_add_known(&values[second], per_s * clock_seconds(next_ns - at_ns));
        at_ns = next_ns;
    }
}

static void spread_growth(struct series_builder *builder, const struct server_growth *growth,
                          int64_t at_ns)
{
    for (enum server_counter counter = 0; counter < SERVER_COUNTERS; counter++) {
        struct server_period period =
            server_period_under_load(builder->summary, growth->from_ns[counter], at_ns);
        double amount = growth->amount[counter];
        if (isnan(amount) || period.end_ns <= period.start_ns)
            continue;
        double *values = builder->series.growth[counter];
        // Checkpoints are whole events, so their count is not spread over several seconds.
        bool is_whole =
            counter == SERVER_CHECKPOINTS_TIMED || counter == SERVER_CHECKPOINTS_REQUESTED;
        spread_over(builder, builder->covered_s[counter], period.start_ns, period.end_ns, 1);
        spread_over(builder, values, period.start_ns, period.end_ns,
                    is_whole ? 0 : amount / clock_seconds(period.end_ns - period.start_ns));
        size_t middle = (size_t)((period.start_ns + period.end_ns) / 2 / NS_PER_S);
        if (is_whole && middle < builder->seconds)
            values[middle] += amount;
    }
}

// The index of that wait event in `kinds`, or `count` if it is not there.
static size_t find_wait(const struct wait_kind *kinds, size_t count, const Pb__WaitEvent *event)
{
    size_t index = 0;
    while (index < count && !server_is_same_wait(kinds[index].event, event))
        index++;
    return index;
}

static int commonest_first(const void *left, const void *right)
{
    const struct wait_kind *a = left;
    const struct wait_kind *b = right;
    return (a->sessions < b->sessions) - (a->sessions > b->sessions);
}

static size_t rank_waits(const Pb__ServerSample *const *samples, size_t sample_count,
                         struct wait_kind kinds[MAX_RANKED_WAITS])
{
    size_t count = 0;
    for (size_t i = 0; i < sample_count; i++) {
        const Pb__Activity *activity = samples[i]->activity;
        for (size_t w = 0; activity != NULL && w < activity->n_waits; w++) {
            size_t index = find_wait(kinds, count, activity->waits[w]);
            if (index == MAX_RANKED_WAITS)
                continue;
            if (index == count)
                kinds[count++] = (struct wait_kind){.event = activity->waits[w]};
            kinds[index].sessions +=
                (double)activity->waits[w]->sessions / server_snapshots(activity);
        }
    }
    qsort(kinds, count, sizeof *kinds, commonest_first);
    return count;
}

static void spread_waits(struct series_builder *builder, const struct wait_kind *kinds,
                         const Pb__Activity *activity, int64_t from_ns, int64_t to_ns)
{
    struct server_series *series = &builder->series;
    size_t named = MIN(series->wait_count, NAMED_WAITS);
    double sessions[NAMED_WAITS + 1] = {0};
    for (size_t w = 0; w < activity->n_waits; w++)
        sessions[find_wait(kinds, named, activity->waits[w])] +=
            (double)activity->waits[w]->sessions / server_snapshots(activity);
    series->saw_activity = true;
    spread_over(builder, builder->watched_s, from_ns, to_ns, 1);
    for (size_t kind = 0; kind <= NAMED_WAITS; kind++)
        spread_over(builder, series->wait_sessions[kind], from_ns, to_ns, sessions[kind]);
}

static double dead_rows(const Pb__ServerSample *sample)
{
    double rows = 0;
    for (size_t i = 0; i < sample->n_tables; i++)
        rows += (double)sample->tables[i]->dead_rows;
    return rows;
}

// Fills in the count of dead rows for the seconds since the previous reading of the tables. Tables
// are read seldom, so the counts in between are interpolated linearly.
static void draw_dead_rows(struct series_builder *builder, const Pb__ServerSample *sample)
{
    const Pb__ServerSample *before = builder->with_tables ? builder->with_tables : sample;
    int64_t first = MAX(before->at_ns, 0) / NS_PER_S, last = MAX(sample->at_ns, 0) / NS_PER_S;
    double from = dead_rows(before), to = dead_rows(sample);
    for (int64_t second = first; second <= last && second < (int64_t)builder->seconds; second++)
        builder->series.lines[LINE_DEAD_ROWS][second] =
            second == last
                ? to
                : round(from + (to - from) * (double)(second - first) / (double)(last - first));
    builder->with_tables = sample;
}

static void add_samples(struct series_builder *builder, const Pb__ServerSample *const *samples,
                        const struct wait_kind *kinds)
{
    struct server_readings readings = {0};
    for (size_t i = 0; i < builder->series.sample_count; i++) {
        const Pb__ServerSample *sample = samples[i];
        struct server_growth growth = server_readings_advance(&readings, sample);
        if (sample->endpoint < builder->summary->header->n_servers)
            server_growth_drop_replayed(&growth, sample);
        bool is_joined = !follows_gap(builder, sample, &growth);
        if (is_joined)
            spread_growth(builder, &growth, sample->at_ns);
        else
            builder->with_tables = NULL;
        if (sample->activity)
            spread_waits(builder, kinds, sample->activity,
                         is_joined ? growth.previous_ns : sample->at_ns - NS_PER_MS, sample->at_ns);
        if (sample->n_tables > 0)
            draw_dead_rows(builder, sample);
    }
    server_readings_clear(&readings);
}

static void finish_second(struct series_builder *builder, size_t second)
{
    struct server_series *series = &builder->series;
    double per_s[SERVER_COUNTERS];
    for (enum server_counter counter = 0; counter < SERVER_COUNTERS; counter++)
        per_s[counter] = series->growth[counter][second] / builder->covered_s[counter][second];
    series->lines[LINE_WAL_MIB_PER_S][second] = per_s[SERVER_WAL_BYTES] / (1 << 20);
    series->lines[LINE_CHECKPOINT_BUFFERS_PER_S][second] = per_s[SERVER_CHECKPOINT_BUFFERS];
    series->lines[LINE_BLOCKS_READ_PER_S][second] = per_s[SERVER_BLOCKS_READ];
    double blocks = per_s[SERVER_BLOCKS_HIT] + per_s[SERVER_BLOCKS_READ];
    if (blocks > 0)
        series->lines[LINE_CACHE_HIT_PERCENT][second] = 100 * per_s[SERVER_BLOCKS_HIT] / blocks;
    for (size_t kind = 0; kind <= NAMED_WAITS; kind++) {
        series->wait_sessions[kind][second] /= builder->watched_s[second];
        server_add_known(&series->active_sessions[second], series->wait_sessions[kind][second]);
    }
}

static struct server_series empty_series(size_t seconds, struct arena *arena)
{
    struct server_series series = {.active_sessions = values_new(arena, seconds)};
    for (enum server_counter counter = 0; counter < SERVER_COUNTERS; counter++)
        series.growth[counter] = values_new(arena, seconds);
    return series;
}

struct server_series server_series_of(const struct summary *summary,
                                      const struct timeline *timeline, size_t endpoint,
                                      struct arena *arena)
{
    size_t seconds = summary->order.next_second;
    struct arena scratch = {0};
    struct series_builder builder = {summary, seconds, empty_series(seconds, arena),
                                     .watched_s = values_new(&scratch, seconds)};
    struct server_series *series = &builder.series;
    for (enum server_counter counter = 0; counter < SERVER_COUNTERS; counter++)
        builder.covered_s[counter] = values_new(&scratch, seconds);
    for (enum server_line line = 0; line < SERVER_LINES; line++)
        series->lines[line] = values_new(arena, seconds);

    const Pb__ServerSample **samples =
        arena_new(&scratch, timeline->sample_count + 1, sizeof(const Pb__ServerSample *));
    for (size_t i = 0; i < timeline->sample_count; i++)
        if (timeline->samples[i]->endpoint == endpoint)
            samples[series->sample_count++] = timeline->samples[i];
    builder.usual_ns = usual_distance_ns(samples, series->sample_count);
    struct wait_kind kinds[MAX_RANKED_WAITS];
    size_t kind_count = rank_waits(samples, series->sample_count, kinds);
    series->wait_count = MIN(kind_count, NAMED_WAITS + 1);
    for (size_t kind = 0; kind <= NAMED_WAITS; kind++) {
        series->waits[kind] = kind < MIN(kind_count, NAMED_WAITS) ? kinds[kind].event : NULL;
        series->wait_sessions[kind] = values_new(arena, seconds);
    }

    add_samples(&builder, samples, kinds);
    for (size_t second = 0; second < seconds; second++)
        finish_second(&builder, second);
    arena_clear(&scratch);
    return *series;
}

// Adds one server's series to the total. A NAN in any server makes the total NAN, since a partial
// sum would be mistaken for the whole.
static void add_values(double *sums, const double *values, size_t seconds, bool is_first)
{
    for (size_t second = 0; second < seconds; second++)
        sums[second] = values[second] + (is_first ? 0 : sums[second]);
}

struct server_series server_series_total(const struct summary *summary,
                                         const struct timeline *timeline, struct arena *arena)
{
    size_t seconds = summary->order.next_second;
    struct server_series total = empty_series(seconds, arena);
    for (size_t endpoint = 0; endpoint < summary->header->n_servers; endpoint++) {
        if (!server_totals_include(summary, endpoint))
            continue;
        struct arena scratch = {0};
        struct server_series series = server_series_of(summary, timeline, endpoint, &scratch);
        for (enum server_counter counter = 0; counter < SERVER_COUNTERS; counter++)
            if (!server_totals_miss_work(summary, server_counts_by_database(counter)))
                add_values(total.growth[counter], series.growth[counter], seconds, endpoint == 0);
        if (!server_totals_miss_sessions(summary))
            add_values(total.active_sessions, series.active_sessions, seconds, endpoint == 0);
        arena_clear(&scratch);
    }
    return total;
}

// Stores the checkpoints in `found` and returns their number. If `found` is NULL, it only counts
// them.
static size_t list_checkpoints(const struct summary *summary, const struct timeline *timeline,
                               struct checkpoint_seen *found)
{
    size_t count = 0, servers = summary->header->n_servers;
    struct server_readings *readings = memory_new(servers, sizeof *readings);
    for (size_t i = 0; i < timeline->sample_count; i++) {
        const Pb__ServerSample *sample = timeline->samples[i];
        if (sample->endpoint >= servers ||
            (sample->identity && !server_totals_include(summary, sample->endpoint)))
            continue;
        struct server_growth growth = server_readings_advance(&readings[sample->endpoint], sample);
        if (!sample->identity && spans_outage(summary, sample, &growth))
            continue;
        double timed = growth.amount[SERVER_CHECKPOINTS_TIMED];
        double all = timed + growth.amount[SERVER_CHECKPOINTS_REQUESTED];
        int64_t begun = isnan(all) ? 0 : (int64_t)fmin(all, MOST_CHECKPOINTS_IN_PERIOD);
        int64_t from_ns = growth.from_ns[SERVER_CHECKPOINTS_TIMED];
        for (int64_t k = 0; found && k < begun; k++)
            found[count + (size_t)k] = (struct checkpoint_seen){
                from_ns + (sample->at_ns - from_ns) / (2 * begun) * (2 * k + 1), sample->at_ns,
                (double)k >= timed};
        count += (size_t)begun;
    }
    for (size_t i = 0; i < servers; i++)
        server_readings_clear(&readings[i]);
    free(readings);
    return count;
}

size_t server_checkpoints(const struct summary *summary, const struct timeline *timeline,
                          struct checkpoint_seen **found, struct arena *arena)
{
    *found = arena_new(arena, list_checkpoints(summary, timeline, NULL) + 1, sizeof **found);
    return list_checkpoints(summary, timeline, *found);
}
