#include "controller/compare/figures.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "controller/journal/journal.h"
#include "controller/workloads/workloads.h"

#include <assert.h>
#include <dirent.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BATCHES = 8,
    FEWEST_BEYOND_PERCENTILE = 10,
};

#define HISTOGRAM_RESOLUTION 0.001

struct batches {
    size_t seconds;
    size_t count;
    struct spread *latency_us; // by second, and then by type
    struct stretch *parts;     // BATCHES, of which `count` are used
};

size_t figure_count(const Pb__Catalog *catalog)
{
    return 1 + catalog->n_types * COMPARED_PERCENTILES;
}

size_t figure_transaction(size_t figure)
{
    return (figure - 1) / COMPARED_PERCENTILES;
}

double figure_percent(size_t figure)
{
    static const double percents[COMPARED_PERCENTILES] = {50, 90, 99};
    return percents[(figure - 1) % COMPARED_PERCENTILES];
}

struct stretch *stretches_new(const Pb__Catalog *catalog, size_t count)
{
    struct stretch *stretches = memory_new(count, sizeof *stretches);
    struct histogram *histograms = memory_map(count * catalog->n_types * sizeof *histograms);
    for (size_t i = 0; i < count; i++)
        stretches[i] = (struct stretch){catalog, 0, &histograms[i * catalog->n_types]};
    return stretches;
}

void stretches_free(struct stretch *stretches, size_t count)
{
    memory_unmap(stretches->latency_us,
                 count * stretches->catalog->n_types * sizeof(struct histogram));
    free(stretches);
}

static bool rests_on(size_t figure, const Pb__Catalog *catalog, size_t type)
{
    return figure == FIGURE_RATE ? catalog->types[type]->in_headline
                                 : type == figure_transaction(figure);
}

static uint64_t sample_count(size_t figure, const struct stretch *stretch)
{
    uint64_t count = 0;
    for (size_t type = 0; type < stretch->catalog->n_types; type++)
        if (rests_on(figure, stretch->catalog, type))
            count += stretch->latency_us[type].spread.count;
    return count;
}

static double figure_value(size_t figure, const struct stretch *stretch)
{
    if (figure == FIGURE_RATE)
        return rate_per_minute(sample_count(figure, stretch), stretch->seconds);
    const struct histogram *latency = &stretch->latency_us[figure_transaction(figure)];
    return latency->spread.count > 0 ? (double)histogram_percentile(latency, figure_percent(figure))
                                     : NAN;
}

struct estimate figure_estimate(size_t figure, const struct stretch *whole,
                                const struct stretch *parts, size_t count)
{
    double value = figure_value(figure, whole);
    double samples = (double)sample_count(figure, whole);
    double *values = memory_new(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = figure_value(figure, &parts[i]);
    struct estimate estimate = {.value = value};
    if (figure == FIGURE_RATE)
        estimate = estimate_of_mean(value, values, count);
    else if (samples * (100 - figure_percent(figure)) / 100 >= FEWEST_BEYOND_PERCENTILE)
        estimate = estimate_of_percentile(value, values, count);
    free(values);

    // Parts that agree exactly still leave the figure open by one count, or by one slot.
    double resolution = figure == FIGURE_RATE ? 1 / fmax(1, samples)
                                              : fmax(HISTOGRAM_RESOLUTION, 1 / fmax(1, value));
    estimate.variance += resolution * resolution / 12;
    return estimate;
}

static size_t batch_of(const struct batches *batches, size_t second)
{
    return second * batches->count / batches->seconds;
}

struct batches *batches_new(const Pb__Catalog *catalog, size_t seconds)
{
    struct batches *batches = memory_new(1, sizeof *batches);
    batches->seconds = seconds;
    batches->count = seconds < BATCHES ? seconds : BATCHES;
    batches->latency_us = memory_new(seconds * catalog->n_types, sizeof(struct spread));
    batches->parts = stretches_new(catalog, BATCHES);
    for (size_t second = 0; second < seconds; second++)
        batches->parts[batch_of(batches, second)].seconds++;
    return batches;
}

void batches_add(struct batches *batches, size_t second, size_t type,
                 const Pb__Histogram *latency_us)
{
    if (latency_us == NULL)
        return;
    histogram_add_message(&batches->parts[batch_of(batches, second)].latency_us[type], latency_us);
    struct spread spread = {latency_us->count, latency_us->sum, latency_us->min, latency_us->max};
    spread_add(&batches->latency_us[second * batches->parts->catalog->n_types + type], &spread);
}

struct estimate batches_estimate(const struct batches *batches, size_t figure,
                                 const struct stretch *whole)
{
    // A percentile is taken to be as correlated as the mean latency, which each second has exactly.
    double *series = memory_new(batches->seconds, sizeof *series);
    for (size_t second = 0; second < batches->seconds; second++) {
        struct spread spread = {0};
        for (size_t type = 0; type < whole->catalog->n_types; type++)
            if (rests_on(figure, whole->catalog, type))
                spread_add(&spread, &batches->latency_us[second * whole->catalog->n_types + type]);
        if (figure == FIGURE_RATE)
            series[second] = (double)spread.count;
        else
            series[second] = spread.sum > 0 ? log(spread_mean(&spread)) : NAN;
    }
    struct estimate estimate = figure_estimate(figure, whole, batches->parts, batches->count);
    estimate.variance *= correlation_allowance(series, batches->seconds, batches->count);
    free(series);
    return estimate;
}

void batches_free(struct batches *batches)
{
    free(batches->latency_us);
    stretches_free(batches->parts, BATCHES);
    free(batches);
}

static int is_repeat(const struct dirent *entry)
{
    return fnmatch("run-+([0-9])", entry->d_name, FNM_EXTMATCH) == 0;
}

static void find_runs(struct side *side, const char *path)
{
    struct dirent **entries = NULL;
    bool single = access(arena_format(&side->arena, "%s/" JOURNAL_FILE, path), F_OK) == 0;
    int found = single ? 0 : scandir(path, &entries, is_repeat, versionsort);
    side->run_count = found > 0 ? (size_t)found : 1;
    side->runs = arena_new(&side->arena, side->run_count, sizeof *side->runs);
    side->runs[0].folder = path;
    for (int i = 0; i < found; i++) {
        side->runs[i].folder = arena_format(&side->arena, "%s/%s", path, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

static bool load_run(struct side_run *run, struct error *error)
{
    run->summary = summary_load(run->folder, error);
    if (run->summary == NULL)
        return false;
    if (run->summary->measured_s <= 0)
        return error_set(error, "%s ended before its measured interval began; repeat that run",
                         run->folder);
    return true;
}

static void add_run(struct stretch *stretch, const struct summary *summary)
{
    assert(summary->catalog->n_types == stretch->catalog->n_types);
    stretch->seconds += summary->measured_s;
    for (size_t type = 0; type < summary->catalog->n_types; type++)
        histogram_add(&stretch->latency_us[type], &summary->transactions[type].measured.latency_us);
}

static void estimate_from_repeats(struct side *side)
{
    struct stretch *parts = stretches_new(side->whole->catalog, side->run_count);
    for (size_t i = 0; i < side->run_count; i++)
        add_run(&parts[i], side->runs[i].summary);
    for (size_t figure = 0; figure < figure_count(side->whole->catalog); figure++)
        side->estimates[figure] = figure_estimate(figure, side->whole, parts, side->run_count);
    stretches_free(parts, side->run_count);
}

// The whole measured seconds of a single run.
struct batching {
    const struct summary *summary;
    int64_t first_s;
    int64_t end_s;
    struct batches *batches;
};

static void add_second(void *context, const Pb__Interval *interval)
{
    const struct batching *run = context;
    if (interval->second < run->first_s || interval->second >= run->end_s)
        return;
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        if (summary_counts_tally(run->summary, interval->second, tally))
            batches_add(run->batches, (size_t)(interval->second - run->first_s), tally->type,
                        tally->latency_us);
    }
}

static bool estimate_from_batches(struct side *side, struct error *error)
{
    const struct summary *summary = side->runs[0].summary;
    struct batching run = {summary, (summary->from_ns + NS_PER_S - 1) / NS_PER_S,
                           summary->to_ns / NS_PER_S, NULL};
    run.batches = batches_new(summary->catalog,
                              run.end_s > run.first_s ? (size_t)(run.end_s - run.first_s) : 0);
    bool read = summary_visit_seconds(summary, side->runs[0].folder, add_second, &run, error);
    for (size_t figure = 0; figure < figure_count(summary->catalog); figure++)
        side->estimates[figure] = batches_estimate(run.batches, figure, side->whole);
    batches_free(run.batches);
    return read;
}

bool side_load(struct side *side, const char *path, struct error *error)
{
    side->name = text_make_printable(arena_text(&side->arena, path), false);
    find_runs(side, path);
    side->sound = true;
    for (size_t i = 0; i < side->run_count; i++) {
        if (!load_run(&side->runs[i], error))
            return false;
        if (!side->whole)
            side->whole = stretches_new(side->runs[i].summary->catalog, 1);
        add_run(side->whole, side->runs[i].summary);
        side->sound &= workload_verdict(side->runs[i].summary).sound;
        side->simulated |= side->runs[i].summary->workload->simulated;
    }
    if (side->run_count == 1)
        return estimate_from_batches(side, error);
    estimate_from_repeats(side);
    return true;
}

void side_fini(struct side *side)
{
    if (side->whole)
        stretches_free(side->whole, 1);
    for (size_t i = 0; i < side->run_count; i++)
        summary_free(side->runs[i].summary);
    arena_clear(&side->arena);
}
