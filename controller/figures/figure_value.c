#include "controller/figures/figure_value.h"

#include "controller/journal/result_values.h"

#include <stdio.h>
#include <string.h>

// A range counts as exact if it is no wider than two neighbouring slots of a histogram, which is
// this share of its value.
#define EXACT_WITHIN 0.002

const struct named_statistic named_statistics[] = {
    {"mean", STATISTIC_MEAN}, {"p50", 50},  {"p90", 90}, {"p95", 95}, {"p99", 99},
    {"p999", 99.9},           {"max", 100},
};

struct figure_value value_exact(double value)
{
    return (struct figure_value){value, value};
}

bool value_is_bound(struct figure_value value)
{
    return value.most > value.least * (1 + EXACT_WITHIN);
}

struct short_text figure_unit_text(enum figure_unit unit, double number)
{
    struct short_text text = {"-"};
    if (!(number < 0x1p63))
        return text;
    if (unit == IN_PERCENT)
        snprintf(text.text, sizeof text.text, "%.3g%%", number);
    else if (unit == IN_TPS)
        text = text_tps(number);
    else
        text = (unit == IN_MICROSECONDS ? text_latency : text_count)((uint64_t)number);
    return text;
}

static struct short_text marked(const char *mark, enum figure_unit unit, struct figure_value value)
{
    struct short_text text;
    snprintf(text.text, sizeof text.text, "%s%.26s", value_is_bound(value) ? mark : "",
             figure_unit_text(unit, value.least).text);
    return text;
}

struct short_text value_text(enum figure_unit unit, struct figure_value value)
{
    return isnan(value.least) ? (struct short_text){"unknown"} : marked("at least ", unit, value);
}

struct short_text value_cell(enum figure_unit unit, struct figure_value value)
{
    return marked(">", unit, value);
}

void put_figure(json_t *object, const char *key, struct figure_value value, bool is_whole)
{
    if (is_whole && value.least < 0x1p63)
        put_count(object, key, (uint64_t)value.least);
    else
        put_number(object, key, value.least);
    json_t *bounds = json_object_get(object, "at_least");
    bounds = bounds ? bounds : put_array(object, "at_least");
    if (value_is_bound(value))
        json_array_append_new(bounds, json_string(key));
}

bool json_lists_bound(const json_t *object, const char *key)
{
    const json_t *bounds = json_object_get(object, "at_least");
    for (size_t i = 0; i < json_array_size(bounds); i++) {
        const char *listed = json_string_value(json_array_get(bounds, i));
        if (listed && strcmp(listed, key) == 0)
            return true;
    }
    return false;
}

static struct figure_value censored_mean(struct censored_times times, uint64_t unbounded)
{
    struct spread all_us = times.known_us->spread;
    if (times.at_least_us)
        spread_add(&all_us, &times.at_least_us->spread);
    all_us.count += times.unknown + times.at_most_us.count;
    double least_us = spread_mean(&all_us);
    return (struct figure_value){least_us, unbounded > 0 ? INFINITY
                                                         : least_us + (double)times.at_most_us.sum /
                                                                          (double)all_us.count};
}

static double least_percentile(struct censored_times times, double percent)
{
    const struct histogram *sample_us = times.known_us;
    struct histogram *merged_us = NULL;
    if (times.at_least_us && times.at_least_us->spread.count > 0) {
        sample_us = merged_us = memory_map(sizeof *merged_us);
        histogram_add(merged_us, times.known_us);
        histogram_add(merged_us, times.at_least_us);
    }
    uint64_t zeros = times.unknown + times.at_most_us.count;
    uint64_t rank = percentile_rank(sample_us->spread.count + zeros, percent);
    double least_us = rank > zeros ? (double)histogram_at_rank(sample_us, rank - zeros) : 0;
    memory_unmap(merged_us, sizeof *merged_us);
    return least_us;
}

static double most_percentile(struct censored_times times, double percent, uint64_t unbounded)
{
    const struct spread *known = &times.known_us->spread;
    uint64_t rank = percentile_rank(known->count + times.at_most_us.count + unbounded, percent);
    if (rank <= known->count)
        return (double)histogram_at_rank(times.known_us, rank);
    if (rank <= known->count + times.at_most_us.count)
        return fmax((double)known->max, (double)times.at_most_us.max);
    return INFINITY;
}

struct figure_value censored_statistic(struct censored_times times, double statistic)
{
    uint64_t aged = times.at_least_us ? times.at_least_us->spread.count : 0;
    if (times.known_us->spread.count + aged == 0)
        return UNKNOWN_VALUE;
    uint64_t unbounded = aged + times.unknown + times.never_begun;
    struct figure_value value =
        statistic == STATISTIC_MEAN
            ? censored_mean(times, unbounded)
            : (struct figure_value){least_percentile(times, statistic),
                                    most_percentile(times, statistic, unbounded)};
    value.most = times.lacks_more ? INFINITY : fmax(value.most, value.least);
    return value;
}
