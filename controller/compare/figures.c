#include "controller/compare/figures.h"

#include "common/measure/catalog.h"
#include "controller/figures/summary.h"

#include <math.h>
#include <stdlib.h>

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

const Pb__Catalog merged_catalog = {
    .n_types = 1,
    .types = (Pb__TransactionType *[]){&(Pb__TransactionType){
        .key = ALL_TYPES_KEY, .title = "All types", .in_headline = true}},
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

static char *join_name(const char *owner, char joint, size_t figure, struct arena *arena)
{
    if (figure == FIGURE_RATE)
        return arena_format(arena, "%s%ctps", owner, joint);
    return arena_format(arena, "%s%cp%g", owner, joint, figure_percent(figure));
}

const char *figure_key(const char *owner_key, size_t figure, struct arena *arena)
{
    return join_name(owner_key, '.', figure, arena);
}

char *figure_title(const char *owner_title, size_t figure, struct arena *arena)
{
    return join_name(owner_title, ' ', figure, arena);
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

double figure_value(size_t figure, const struct stretch *stretch)
{
    if (figure == FIGURE_RATE)
        return stretch->seconds > 0
                   ? rate_per_minute(sample_count(figure, stretch), stretch->seconds)
                   : NAN;
    const struct histogram *latency = &stretch->latency_us[figure_transaction(figure)];
    return latency->spread.count > 0 ? (double)histogram_percentile(latency, figure_percent(figure))
                                     : NAN;
}

struct estimate figure_estimate(size_t figure, const struct stretch *whole, double *values,
                                size_t count)
{
    double value = figure_value(figure, whole);
    double samples = (double)sample_count(figure, whole);
    struct estimate estimate = {.value = value};
    if (figure == FIGURE_RATE)
        estimate = estimate_of_mean(value, values, count);
    else if (samples * (100 - figure_percent(figure)) / 100 >= FEWEST_BEYOND_PERCENTILE)
        estimate = estimate_of_percentile(value, values, count);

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
    struct spread spread = {latency_us->count, latency_us->sum, latency_us->min, latency_us->max,
                            latency_us->sum_carries};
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
    double values[BATCHES];
    for (size_t i = 0; i < batches->count; i++)
        values[i] = figure_value(figure, &batches->parts[i]);
    struct estimate estimate = figure_estimate(figure, whole, values, batches->count);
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
