#include "controller/compare/figures.h"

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
    struct spread *latency_us[TRANSACTION_TYPES]; // for each second
    struct stretch parts[BATCHES];
};

enum transaction_type figure_transaction(size_t figure)
{
    return figure == FIGURE_NOPM ? TRANSACTION_NEW_ORDER
                                 : (enum transaction_type)((figure - 1) / COMPARED_PERCENTILES);
}

double figure_percent(size_t figure)
{
    static const double percents[COMPARED_PERCENTILES] = {50, 90, 99};
    return percents[(figure - 1) % COMPARED_PERCENTILES];
}

static double figure_value(size_t figure, const struct stretch *stretch)
{
    const struct histogram *latency = &stretch->latency_us[figure_transaction(figure)];
    if (figure == FIGURE_NOPM)
        return rate_per_minute(latency->spread.count, stretch->seconds);
    return latency->spread.count > 0 ? (double)histogram_percentile(latency, figure_percent(figure))
                                     : NAN;
}

struct estimate figure_estimate(size_t figure, const struct stretch *whole,
                                const struct stretch *parts, size_t count)
{
    double value = figure_value(figure, whole);
    double samples = (double)whole->latency_us[figure_transaction(figure)].spread.count;
    double *values = memory_new(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = figure_value(figure, &parts[i]);
    struct estimate estimate = {.value = value};
    if (figure == FIGURE_NOPM)
        estimate = estimate_of_mean(value, values, count);
    else if (samples * (100 - figure_percent(figure)) / 100 >= FEWEST_BEYOND_PERCENTILE)
        estimate = estimate_of_percentile(value, values, count);
    free(values);

    // Parts that agree exactly still leave the figure open by one count, or by one slot.
    double resolution = figure == FIGURE_NOPM ? 1 / fmax(1, samples)
                                              : fmax(HISTOGRAM_RESOLUTION, 1 / fmax(1, value));
    estimate.variance += resolution * resolution / 12;
    return estimate;
}

static size_t batch_of(const struct batches *batches, size_t second)
{
    return second * batches->count / batches->seconds;
}

struct batches *batches_new(size_t seconds)
{
    struct batches *batches = memory_map(sizeof *batches);
    batches->seconds = seconds;
    batches->count = seconds < BATCHES ? seconds : BATCHES;
    for (int type = 0; type < TRANSACTION_TYPES; type++)
        batches->latency_us[type] = memory_new(seconds, sizeof(struct spread));
    for (size_t second = 0; second < seconds; second++)
        batches->parts[batch_of(batches, second)].seconds++;
    return batches;
}

void batches_add(struct batches *batches, size_t second, enum transaction_type type,
                 const Pb__Histogram *latency_us)
{
    if (latency_us == NULL)
        return;
    histogram_add_message(&batches->parts[batch_of(batches, second)].latency_us[type], latency_us);
    struct spread spread = {latency_us->count, latency_us->sum, latency_us->min, latency_us->max};
    spread_add(&batches->latency_us[type][second], &spread);
}

struct estimate batches_estimate(const struct batches *batches, size_t figure,
                                 const struct stretch *whole)
{
    // A percentile is taken to be as correlated as the mean latency, which each second has exactly.
    double *series = memory_new(batches->seconds, sizeof *series);
    for (size_t second = 0; second < batches->seconds; second++) {
        const struct spread *spread = &batches->latency_us[figure_transaction(figure)][second];
        if (figure == FIGURE_NOPM)
            series[second] = (double)spread->count;
        else
            series[second] = spread->sum > 0 ? log(spread_mean(spread)) : NAN;
    }
    struct estimate estimate = figure_estimate(figure, whole, batches->parts, batches->count);
    estimate.variance *= correlation_allowance(series, batches->seconds, batches->count);
    free(series);
    return estimate;
}

void batches_free(struct batches *batches)
{
    for (int type = 0; type < TRANSACTION_TYPES; type++)
        free(batches->latency_us[type]);
    memory_unmap(batches, sizeof *batches);
}
