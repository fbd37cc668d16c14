// Lists the figures that comparisons, studies, repeats and trends show, and estimates the noise of
// each.
#pragma once

#include "controller/compare/statistics.h"
#include "controller/figures/figure_table.h"

enum {
    THROUGHPUT_FIGURE = 0, // the index of the leading throughput; with groups, the first one's
    KEY_FIGURES = 4,       // that, and the p50, p90 and p99 of the catalog's leading type
    KEY_FIGURE_P90 = 2,
    COMPARED_PERCENTILES = KEY_FIGURES - 1,
};

enum figure_rank {
    FIGURE_MAIN, // the throughput and each type's latency; only these can fail --fail-if-worse
    // The details explain a change in those: the failures, the parts of the latency, the commands.
    FIGURE_DETAIL,
    FIGURE_FINE_DETAIL, // only pages and JSON have room for it
};

struct listed_figure {
    struct figure figure;
    uint32_t stage; // from 1; 0 for the whole measured interval
    enum figure_rank rank;
    const char *key;     // new_order.p99, as in a --require rule
    const char *title;   // New-Order p99
    const char *subject; // New-Order's p99, for a sentence
};

struct figure_list {
    size_t count;
    struct listed_figure *items; // the main ones first
    size_t key_figures[KEY_FIGURES];
    const struct listed_figure *chosen; // by --decide; or NULL
    // The index of the leading p50 during the first event, which its p90 and p99 follow; 0 if there
    // is no event.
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
    Pb__Event *const *events;      // those that every side has
    size_t event_count;
};

// It lives in the arena.
struct figure_list figure_list_make(struct figure_choice choice, struct arena *arena);

#define DECIDE_HELP                                                                               \
    "the figure that picks the winner, such as tps or checkout.p99 (default: throughput; or the " \
    "p90 latency if the load is paced, as with --rate)"

// Reads the value of --decide.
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
// That value for a table, with its mark if it is a lower bound.
struct short_text estimate_cell(struct figure figure, struct estimate estimate);
