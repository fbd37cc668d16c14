#include "controller/compare/figure_list.h"

#include "common/measure/catalog.h"
#include "controller/figures/events.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    FEWEST_BEYOND_PERCENTILE = 10
};

#define HISTOGRAM_RESOLUTION 0.001

static const double compared_percents[COMPARED_PERCENTILES] = {50, 90, 99};

struct listing {
    struct figure_list list;
    const Pb__Catalog *catalog;
    struct arena *arena;
};

static const char *subject_of(const struct listed_figure *item, const Pb__Catalog *catalog,
                              struct arena *arena)
{
    struct figure figure = item->figure;
    bool is_named = catalog_scope_is_named(catalog, figure.type);
    if (item->stage > 0 || figure.row->form == KEY_ALONE || figure.row->form == KEY_OF_EVENT ||
        (figure.row->form == KEY_OF_TYPE && !is_named))
        return item->title;
    const char *owner = catalog_type_title(catalog, figure.type),
               *rest = item->title + strlen(owner);
    return is_named ? arena_format(arena, "%s's%s", owner, rest)
                    : arena_format(arena, "the overall%s", rest);
}

static void add(struct listing *listing, struct figure figure, uint32_t stage,
                enum figure_rank rank)
{
    struct figure_list *list = &listing->list;
    struct arena *arena = listing->arena;
    struct listed_figure item = {figure, stage, rank, figure_key(figure, listing->catalog, arena),
                                 .title = figure_title(figure, listing->catalog, arena)};
    if (stage > 0) {
        const char *name =
            figure.row == &tps_row ? tps_row.key : arena_format(arena, "p%g", figure.statistic);
        item.key = arena_format(arena, "stage%u.%s", stage, name);
        item.title = arena_format(arena, "Stage %u %s", stage, name);
    }
    item.subject = subject_of(&item, listing->catalog, arena);
    if ((list->count & (list->count + 1)) == 0)
        list->items = memory_resize(list->items, 2 * list->count + 1, sizeof *list->items);
    list->items[list->count++] = item;
}

// Adds the p50, p90 and p99. For a part of the latency or a command, the p50 and p90 are only fine
// details.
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
    for (size_t i = 1; leads && i < KEY_FIGURES; i++)
        listing->list.key_figures[i] = listing->list.count + i - 1;
    add_percentiles(listing, (struct figure){&latency_row, .type = type}, 0, rank);
}

static void add_parts(struct listing *listing, size_t type, enum figure_rank rank)
{
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
        if (latency_parts[part].histogram_offset)
            add_percentiles(listing, (struct figure){&part_row, type, .index = part}, 0, rank);
}

static bool is_listed(const struct figure_choice *choice, size_t type)
{
    return !choice->is_common || choice->is_common[type];
}

static void add_main_figures(struct listing *listing, const struct figure_choice *choice,
                             size_t leading)
{
    add(listing, (struct figure){choice->throughput, .type = ALL_TYPES}, 0, FIGURE_MAIN);
    for (size_t type = 0; type < choice->catalog->n_types; type++)
        if (is_listed(choice, type))
            add_latency(listing, type, type == leading, FIGURE_MAIN);
    if (choice->is_common)
        add_latency(listing, ALL_TYPES, true, FIGURE_MAIN);
    for (uint32_t stage = 1; stage <= choice->stage_count; stage++) {
        add(listing, (struct figure){&tps_row, .type = ALL_TYPES}, stage, FIGURE_MAIN);
        add_percentiles(listing, (struct figure){&latency_row, .type = ALL_TYPES}, stage,
                        FIGURE_MAIN);
    }
}

static size_t leading_scope(const struct figure_choice *choice)
{
    for (size_t group = 0; group < choice->catalog->n_groups; group++)
        if (is_listed(choice, catalog_scope_of_group(choice->catalog, group)))
            return catalog_scope_of_group(choice->catalog, group);
    return choice->is_common ? ALL_TYPES : catalog_leading_type(choice->catalog);
}

// Lists the throughput and the latencies of each group of clients as main figures. A figure over
// all groups together would say little, so there is none.
static void add_main_figures_of_groups(struct listing *listing, const struct figure_choice *choice,
                                       size_t leading)
{
    const Pb__Catalog *catalog = choice->catalog;
    for (size_t group = 0; group < catalog->n_groups; group++) {
        const Pb__TypeGroup *own = catalog->groups[group];
        size_t scope = catalog_scope_of_group(catalog, group);
        if (!is_listed(choice, scope))
            continue;
        add(listing, (struct figure){&tps_row, .type = scope}, 0, FIGURE_MAIN);
        add_latency(listing, scope, scope == leading, FIGURE_MAIN);
        for (size_t i = 0; own->type_count > 1 && i < own->type_count; i++)
            if (is_listed(choice, own->first_type + i))
                add_latency(listing, own->first_type + i, false, FIGURE_MAIN);
    }
}

// Lists the figures about events that have the given rank. It is called once for each rank, so that
// the main figures come first in the list.
static void add_events(struct listing *listing, const struct figure_choice *choice,
                       enum figure_rank rank)
{
    const Pb__Catalog *catalog = choice->catalog;
    for (size_t i = 0; i < choice->event_count; i++) {
        const char *name = choice->events[i]->name;
        if (rank == FIGURE_DETAIL) {
            add(listing, (struct figure){&event_length_row, ALL_TYPES, .event = name}, 0, rank);
            add(listing, (struct figure){&event_recovery_row, ALL_TYPES, .event = name}, 0, rank);
        }
        for (size_t group = 0; group < MAX(catalog->n_groups, 1); group++) {
            struct figure figure = {&latency_row, ALL_TYPES, .event = name, .phase = DURING_EVENT};
            if (catalog->n_groups > 0)
                figure.type = catalog_scope_of_group(catalog, group);
            if (catalog->n_groups > 0 && !is_listed(choice, figure.type))
                continue;
            if (rank == FIGURE_MAIN) {
                if (listing->list.of_event == 0)
                    listing->list.of_event = listing->list.count;
                add_percentiles(listing, figure, 0, rank);
                continue;
            }
            figure.row = &tps_row;
            add(listing, figure, 0, rank);
            figure.row = &failed_share_row;
            add(listing, figure, 0, rank);
        }
    }
}

static void add_details(struct listing *listing, const struct figure_choice *choice, size_t leading)
{
    size_t types = choice->catalog->n_types;
    bool has_several = types > 1 || choice->is_common;
    bool has_groups = choice->catalog->n_groups > 0;
    for (size_t group = 0; group < choice->catalog->n_groups; group++) {
        size_t scope = catalog_scope_of_group(choice->catalog, group);
        if (is_listed(choice, scope)) {
            add(listing, (struct figure){&failed_share_row, .type = scope}, 0, FIGURE_DETAIL);
            add_parts(listing, scope, FIGURE_DETAIL);
        }
    }
    if (choice->throughput != &tps_row)
        add(listing, (struct figure){&tps_row, .type = ALL_TYPES}, 0, FIGURE_DETAIL);
    if (!has_groups)
        add(listing, (struct figure){&failed_share_row, .type = ALL_TYPES}, 0, FIGURE_DETAIL);
    if (has_several && !choice->is_common && !has_groups)
        add_latency(listing, ALL_TYPES, leading >= types, FIGURE_DETAIL);
    if (has_several && !has_groups)
        add_parts(listing, ALL_TYPES, FIGURE_DETAIL);
    for (size_t type = 0; type < types; type++) {
        if (!is_listed(choice, type))
            continue;
        if (has_several) {
            add(listing, (struct figure){&tps_row, .type = type}, 0, FIGURE_FINE_DETAIL);
            add(listing, (struct figure){&failed_share_row, .type = type}, 0, FIGURE_FINE_DETAIL);
        }
        add_parts(listing, type, has_several ? FIGURE_FINE_DETAIL : FIGURE_DETAIL);
        // If a script has only one command, that command's latency just repeats the script's
        // database time, so it is left out.
        size_t commands = catalog_timed_commands(choice->catalog, type);
        for (size_t i = 0; commands > 1 && i < commands; i++)
            add_percentiles(listing, (struct figure){&command_row, type, .index = i}, 0,
                            FIGURE_DETAIL);
    }
}

// Makes the figure that --decide names a main figure, adding it to the list if necessary. Returns
// its index in the list.
static size_t add_deciding(struct listing *listing, struct figure figure)
{
    const char *key = figure_key(figure, listing->catalog, listing->arena);
    size_t index = 0;
    while (index < listing->list.count && strcmp(listing->list.items[index].key, key) != 0)
        index++;
    if (index == listing->list.count)
        add(listing, figure, 0, FIGURE_MAIN);
    listing->list.items[index].rank = FIGURE_MAIN;
    return index;
}

struct figure_list figure_list_make(struct figure_choice choice, struct arena *arena)
{
    struct listing listing = {.catalog = choice.catalog, .arena = arena};
    size_t leading = leading_scope(&choice);
    if (choice.catalog->n_groups > 0)
        add_main_figures_of_groups(&listing, &choice, leading);
    else
        add_main_figures(&listing, &choice, leading);
    add_events(&listing, &choice, FIGURE_MAIN);
    add_events(&listing, &choice, FIGURE_DETAIL);
    add_details(&listing, &choice, leading);
    size_t chosen = choice.deciding ? add_deciding(&listing, *choice.deciding) : 0;
    struct figure_list list = listing.list;
    list.items = arena_copy(arena, list.items, list.count * sizeof *list.items);
    list.chosen = choice.deciding ? &list.items[chosen] : NULL;
    free(listing.list.items);
    return list;
}

bool figure_to_decide(const char *key, struct figure_scope scope,
                      const struct figure_row *throughput, struct figure *figure,
                      struct error *error)
{
    char *copy = text_format("%s", key);
    scope.own_rows = (const struct figure_row *[]){throughput, NULL};
    bool is_known = figure_parse(text_trim(copy), scope, figure, error);
    free(copy);
    if (!is_known)
        return error_wrap(error, "--decide");
    figure->row = figure->row == &failed_row ? &failed_share_row : figure->row;
    return (figure->row == throughput ||
            (figure->row != &retries_row && figure->row->form != KEY_ALONE &&
             figure->row->form != KEY_STATISTIC)) ||
           error_set(error,
                     "--decide: %s cannot be compared; choose a throughput, a latency or a "
                     "part of one, or limit it with --require",
                     key);
}

uint64_t figure_sample_count(struct figure figure, const struct span *span)
{
    const struct tally *tally = &span_type(span, figure.type)->measured;
    const struct histogram *sample_us = figure_sample_us(figure, span);
    if (sample_us)
        return sample_us->spread.count +
               (figure.row == &latency_row ? tally->undone_us.spread.count : 0);
    if (figure.row->form == KEY_ALONE)
        return span->leading_count;
    return figure.row == &tps_row ? outcomes_completed(&tally->outcomes) : tally->outcomes.failed;
}

// Estimates an event's length or recovery time. A run gives only one value, so the noise is known
// only with repeats.
static struct estimate estimate_of_event(struct figure figure, const struct span *whole,
                                         const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    struct estimate estimate;
    if (count > 0) {
        estimate = estimate_of_mean(sum / (double)count, values, count);
    } else {
        struct figure_value value = figure_value(figure, whole);
        estimate =
            (struct estimate){value.least, .room_above = value_is_bound(value) ? INFINITY : 0};
    }
    // A recovery is rounded up to the end of a second, and every repeat is rounded alike. That adds
    // the variance of a uniform error of one second, however well the repeats agree.
    if (figure.row == &event_recovery_row && estimate.value > 0)
        estimate.variance += pow(US_PER_S / estimate.value, 2) / 12;
    return estimate;
}

struct estimate figure_estimate(struct figure figure, const struct span *whole,
                                const double *values, size_t count)
{
    if (figure.row->form == KEY_OF_EVENT)
        return estimate_of_event(figure, whole, values, count);
    figure.event = NULL;
    struct figure_value value = whole ? figure_value(figure, whole) : UNKNOWN_VALUE;
    if (!whole || isnan(value.least))
        return (struct estimate){.value = NAN};
    double samples = (double)figure_sample_count(figure, whole);
    bool is_time = figure.row->unit == IN_MICROSECONDS;
    struct estimate estimate = {.value = value.least};
    if (!is_time)
        estimate = estimate_of_mean(value.least, values, count);
    else if (figure.statistic == 100
                 ? samples > 0
                 : samples * (100 - figure.statistic) / 100 >= FEWEST_BEYOND_PERCENTILE)
        estimate = estimate_of_percentile(value.least, values, count);

    // Add the variance of rounding (a uniform error of one count, or of one histogram bucket), so
    // that identical values do not give an interval of zero width.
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
