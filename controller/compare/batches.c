#include "controller/compare/batches.h"

#include "common/measure/catalog.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    BATCHES = 8
};

struct batches {
    const struct span *whole;
    int64_t first_s;
    size_t seconds;
    // The count, sum, minimum and maximum of the latencies that `whole` counts. There is one entry
    // for each second and transaction type, at [second * number of types + type].
    struct spread *latency_us;
    size_t count;
    struct span *parts[BATCHES];
};

struct batches *batches_new(const struct span *whole)
{
    struct batches *batches = memory_new(1, sizeof *batches);
    int64_t end_s = (whole->from_ns + llround(whole->seconds * NS_PER_S)) / NS_PER_S;
    batches->whole = whole;
    batches->first_s = howmany(whole->from_ns, NS_PER_S);
    batches->seconds = (size_t)MAX(end_s - batches->first_s, 0);
    batches->count = MIN(batches->seconds, BATCHES);
    batches->latency_us =
        memory_new(batches->seconds * whole->workload->catalog->n_types, sizeof(struct spread));
    for (size_t i = 0; i < batches->count; i++) {
        int64_t from_s = (int64_t)howmany(i * batches->seconds, batches->count);
        int64_t until_s = (int64_t)howmany((i + 1) * batches->seconds, batches->count);
        struct span *part = batches->parts[i] =
            span_new(whole->workload, whole->type_count > 0, (batches->first_s + from_s) * NS_PER_S,
                     (batches->first_s + until_s) * NS_PER_S);
        part->is_window = whole->is_window;
        // A transaction that ends after its batch counts only in a later one, so that each latency
        // is in one batch.
        part->leaves_later_endings = i + 1 < batches->count;
        part->seconds = (double)(until_s - from_s);
    }
    return batches;
}

void batches_add_second(struct batches *batches, const Pb__Interval *interval)
{
    for (size_t i = 0; i < batches->count; i++)
        span_add_second(batches->parts[i], interval);
    int64_t second = interval->second - batches->first_s;
    if (second < 0 || (size_t)second >= batches->seconds)
        return;
    struct spread *by_type =
        &batches->latency_us[(size_t)second * batches->whole->workload->catalog->n_types];
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        const Pb__Histogram *us = tally->latency_us;
        if (us && span_counts(batches->whole, interval->second, tally))
            spread_add(&by_type[tally->type],
                       &(struct spread){us->count, us->sum, us->min, us->max, us->sum_carries});
    }
}

static bool figure_includes_type(struct figure figure, const Pb__Catalog *catalog, size_t type)
{
    if (figure.row->form == KEY_ALONE)
        return catalog->types[type]->is_leading;
    if (figure.type > catalog->n_types && catalog_scope_is_named(catalog, figure.type))
        return catalog_group_of(catalog, figure.type) == catalog_group_of(catalog, type);
    return figure.type == type || figure.type >= catalog->n_types;
}

struct estimate batches_estimate(const struct batches *batches, struct figure figure)
{
    double values[BATCHES];
    for (size_t i = 0; i < batches->count; i++)
        values[i] = span_seconds(batches->parts[i], figure.type) > batches->parts[i]->seconds / 2
                        ? figure_value(figure, batches->parts[i]).least
                        : NAN;
    struct estimate estimate = figure_estimate(figure, batches->whole, values, batches->count);
    if (estimate.freedom < 1)
        return estimate;

    // Neighbouring batches are correlated, so their spread understates the noise. Correct for that
    // with a series of one value a second: the count for a throughput, and the mean latency for a
    // percentile, which is assumed to be as correlated as the mean.
    const Pb__Catalog *catalog = batches->whole->workload->catalog;
    double *series = memory_new(batches->seconds, sizeof *series);
    for (size_t second = 0; second < batches->seconds; second++) {
        struct spread spread = {0};
        for (size_t type = 0; type < catalog->n_types; type++)
            if (figure_includes_type(figure, catalog, type))
                spread_add(&spread, &batches->latency_us[second * catalog->n_types + type]);
        const Pb__TypeGroup *group = catalog_group_of(catalog, figure.type);
        int64_t at_ns = (batches->first_s + (int64_t)second) * NS_PER_S;
        if (group && (at_ns < group->from_ns || at_ns + NS_PER_S > group->until_ns))
            series[second] = NAN;
        else if (figure.row->unit != IN_MICROSECONDS)
            series[second] = (double)spread.count;
        else
            series[second] = spread.sum > 0 ? log(spread_mean(&spread)) : NAN;
    }
    estimate.variance *= autocorrelation_factor(series, batches->seconds, batches->count);
    free(series);
    return estimate;
}

void batches_free(struct batches *batches)
{
    if (!batches)
        return;
    for (size_t i = 0; i < batches->count; i++)
        span_free(batches->parts[i]);
    free(batches->latency_us);
    free(batches);
}
