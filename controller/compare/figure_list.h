// Lists the figures that comparisons, studies, repeats and trends show, and estimates the noise of
// each.
#pragma once

#include "controller/compare/statistics.h"
#include "controller/figures/figure_table.h"

enum {
    // The list begins with the run's throughput, or with that of its first group.
    THROUGHPUT_FIGURE = 0,
    KEY_FIGURES = 4, // the throughput, and the p50, p90 and p99 of the type that it counts
    KEY_FIGURE_P90 = 2,
    COMPARED_PERCENTILES = KEY_FIGURES - 1,
};

enum figure_rank {
    FIGURE_MAIN, // the throughput and each type's latency; only these can fail --fail-if-worse
    // The details explain a change in those: the failures, the parts of the latency, the commands.
    FIGURE_DETAIL,
    FIGURE_FINE_DETAIL, // a detail that only the HTML page and the JSON have room for
};

struct listed_figure {
    struct figure figure;
    uint32_t stage; // the stage of --rate that it covers, from 1; 0 for the whole measured interval
    enum figure_rank rank;
    const char *key;     // new_order.p99, as in a --require rule
    const char *title;   // New-Order p99
    const char *subject; // New-Order's p99, for a sentence
};

struct figure_list {
    size_t count;
    struct listed_figure *items; // the figures of rank FIGURE_MAIN come first
    size_t key_figures[KEY_FIGURES];
    const struct listed_figure *chosen; // the figure that --decide names; NULL without that option
    // The index in `items` of the median latency during the first event (with groups, that of the
    // first group). Its p90 and p99 are the next two items. This is 0 if there is no event.
    size_t of_event;
};

struct figure_choice {
    const Pb__Catalog *catalog;
    const struct figure_row *throughput;
    size_t stage_count;
    // NULL if all sides ran exactly the catalog's transaction types. Otherwise it tells, for each
    // type and group, whether every side has it.
    const bool *is_common;
    const struct figure *deciding; // from --decide, and always listed; may be NULL
    Pb__Event *const *events;      // the events that every compared side has
    size_t event_count;
};

// Lists the figures to show for runs with these transaction types, stages and events. The list
// lives in the arena.
struct figure_list figure_list_make(struct figure_choice choice, struct arena *arena);

#define DECIDE_HELP                                                                               \
    "the figure that picks the winner, such as tps or checkout.p99 (default: throughput; or the " \
    "p90 latency if the load is paced, as with --rate)"

// Parses `key`, the value of --decide, into `figure`. `scope` says which figures the runs have.
bool figure_to_decide(const char *key, struct figure_scope scope,
                      const struct figure_row *throughput, struct figure *figure,
                      struct error *error);

// Estimates the figure over `whole`. Its noise comes from `values`, the same figure in each batch
// or run that `whole` consists of. `whole` may be NULL for a stage that was not run. For a figure
// of an event's phase, pass that phase as `whole`.
struct estimate figure_estimate(struct figure figure, const struct span *whole,
                                const double *values, size_t count);
// The number of transactions that the figure is computed from.
uint64_t figure_sample_count(struct figure figure, const struct span *span);
struct figure_value estimate_value(struct estimate estimate);
// Formats the estimate's value for a table cell, with ">" in front if it is only a lower bound.
struct short_text estimate_cell(struct figure figure, struct estimate estimate);
