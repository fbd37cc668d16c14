#include "controller/compare/figure_list.h"

#include "common/measure/catalog.h"

#include <stdlib.h>

enum {
    FEWEST_BEYOND_PERCENTILE = 10
};

#define HISTOGRAM_RESOLUTION 0.001

static const double compared_percents[HEADLINE_FIGURES - 1] = {50, 90, 99};

struct listing {
    struct figure_list list;
    const Pb__Catalog *catalog;
    struct arena *arena;
};

static void add(struct listing *listing, struct figure figure, uint32_t stage,
                enum figure_rank rank)
{
    struct figure_list *list = &listing->list;
    struct arena *arena = listing->arena;
    struct listed_figure item = {figure, stage, rank, figure_key(figure, listing->catalog, arena),
                                 figure_title(figure, listing->catalog, arena)};
    if (stage > 0) {
        const char *name =
            figure.row == &tps_row ? tps_row.key : arena_format(arena, "p%g", figure.statistic);
        item.key = arena_format(arena, "stage%u.%s", stage, name);
        item.title = arena_format(arena, "Stage %u %s", stage, name);
    }
    if ((list->count & (list->count + 1)) == 0)
        list->items = memory_resize(list->items, 2 * list->count + 1, sizeof *list->items);
    list->items[list->count++] = item;
}

// Of a detail, only the highest percentile keeps the rank.
static void add_percentiles(struct listing *listing, struct figure figure, uint32_t stage,
                            enum figure_rank rank)
{
    for (size_t i = 0; i < ARRAY_LENGTH(compared_percents); i++) {
        figure.statistic = compared_percents[i];
        bool is_fine = figure.row != &latency_row && i + 1 < ARRAY_LENGTH(compared_percents);
        add(listing, figure, stage, is_fine ? FIGURE_FINE_DETAIL : rank);
    }
}

static void add_latency(struct listing *listing, size_t type, bool leads, enum figure_rank rank)
{
    for (size_t i = 1; leads && i < HEADLINE_FIGURES; i++)
        listing->list.headline[i] = listing->list.count + i - 1;
    add_percentiles(listing, (struct figure){&latency_row, .type = type}, 0, rank);
}

static void add_parts(struct listing *listing, size_t type, enum figure_rank rank)
{
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
        if (latency_parts[part].histogram_offset)
            add_percentiles(listing, (struct figure){&part_row, type, .index = part}, 0, rank);
}

struct figure_list figure_list_make(const Pb__Catalog *catalog, const struct figure_row *throughput,
                                    bool merges_types, size_t stage_count, struct arena *arena)
{
    struct listing listing = {.catalog = catalog, .arena = arena};
    size_t types = merges_types ? 0 : catalog->n_types;
    size_t leading = merges_types ? ALL_TYPES : catalog_leading_type(catalog);
    add(&listing, (struct figure){throughput, .type = ALL_TYPES}, 0, FIGURE_MAIN);
    for (size_t type = 0; type < types; type++)
        add_latency(&listing, type, type == leading, FIGURE_MAIN);
    if (types == 0)
        add_latency(&listing, ALL_TYPES, true, FIGURE_MAIN);
    for (uint32_t stage = 1; stage <= stage_count; stage++) {
        add(&listing, (struct figure){&tps_row, .type = ALL_TYPES}, stage, FIGURE_MAIN);
        add_percentiles(&listing, (struct figure){&latency_row, .type = ALL_TYPES}, stage,
                        FIGURE_MAIN);
    }

    if (throughput != &tps_row)
        add(&listing, (struct figure){&tps_row, .type = ALL_TYPES}, 0, FIGURE_DETAIL);
    add(&listing, (struct figure){&failed_share_row, .type = ALL_TYPES}, 0, FIGURE_DETAIL);
    if (types > 1)
        add_latency(&listing, ALL_TYPES, leading >= types, FIGURE_DETAIL);
    if (types != 1)
        add_parts(&listing, ALL_TYPES, FIGURE_DETAIL);
    for (size_t type = 0; type < types; type++) {
        if (types > 1) {
            add(&listing, (struct figure){&tps_row, .type = type}, 0, FIGURE_FINE_DETAIL);
            add(&listing, (struct figure){&failed_share_row, .type = type}, 0, FIGURE_FINE_DETAIL);
        }
        add_parts(&listing, type, types == 1 ? FIGURE_DETAIL : FIGURE_FINE_DETAIL);
        // A script's only command is its database time again.
        size_t commands = catalog_timed_commands(catalog, type);
        for (size_t i = 0; commands > 1 && i < commands; i++)
            add_percentiles(&listing, (struct figure){&command_row, type, .index = i}, 0,
                            FIGURE_DETAIL);
    }
    struct figure_list list = listing.list;
    list.items = arena_copy(arena, list.items, list.count * sizeof *list.items);
    free(listing.list.items);
    return list;
}

static uint64_t sample_count(struct figure figure, const struct span *span)
{
    const struct tally *tally = &span_type(span, figure.type)->measured;
    const struct histogram *sample_us = figure_sample_us(figure, span);
    if (sample_us)
        return sample_us->spread.count +
               (figure.row == &latency_row ? tally->undone_us.spread.count : 0);
    if (figure.row->form == KEY_ALONE)
        return span->headlines;
    return figure.row == &tps_row ? outcomes_completed(&tally->outcomes) : tally->outcomes.failed;
}

struct estimate figure_estimate(struct figure figure, const struct span *whole,
                                const double *values, size_t count)
{
    struct figure_value value = whole ? figure_value(figure, whole) : UNKNOWN_VALUE;
    if (isnan(value.least))
        return (struct estimate){.value = NAN};
    double samples = (double)sample_count(figure, whole);
    bool is_time = figure.row->unit == IN_MICROSECONDS;
    struct estimate estimate = {.value = value.least};
    if (!is_time)
        estimate = estimate_of_mean(value.least, values, count);
    else if (samples * (100 - figure.statistic) / 100 >= FEWEST_BEYOND_PERCENTILE)
        estimate = estimate_of_percentile(value.least, values, count);

    // Parts that agree exactly still leave the figure open by one count, or by one slot.
    double resolution =
        is_time ? fmax(HISTOGRAM_RESOLUTION, 1 / fmax(1, value.least)) : 1 / fmax(1, samples);
    estimate.variance += resolution * resolution / 12;
    estimate.room_above = value_is_bound(value) ? value.most / value.least - 1 : 0;
    return estimate;
}

struct figure_value estimate_value(struct estimate estimate)
{
    double most =
        isinf(estimate.room_above) ? INFINITY : estimate.value * (1 + estimate.room_above);
    return (struct figure_value){estimate.value, most};
}

struct short_text estimate_cell(struct figure figure, struct estimate estimate)
{
    return value_cell(figure.row->unit, estimate_value(estimate));
}
