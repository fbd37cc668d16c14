// The table of figures: the one definition of each, which every output and every judgement reads.
// A row is a kind of figure; a `struct figure` is one of that kind, such as checkout.database.p99.
// docs/reference/figures.md gives the definitions in words.
#pragma once

#include "common/base/error.h"
#include "controller/figures/figure_value.h"
#include "controller/figures/span.h"
#include "event.pb-c.h"

struct figure;

// The pattern of the keys that name a row's figures, each with an example. NAME stands for a
// transaction type or a group, and in KEY_OF_EVENT for an event.
enum key_form {
    KEY_ALONE,     // efficiency
    KEY_OF_TYPE,   // NAME.tps, or tps for all types
    KEY_LATENCY,   // NAME.p99
    KEY_PART,      // NAME.database.p99
    KEY_COMMAND,   // NAME.command.3.p99
    KEY_STATISTIC, // replica_lag.p99
    KEY_OF_EVENT,  // NAME.length
};

struct figure_row {
    const char *key;
    const char *title;
    enum key_form form;
    enum figure_unit unit;
    bool higher_is_better;
    struct figure_value (*value)(const struct figure *figure, const struct span *span);

    // Only the rows of throughputs set `meaning` and `period_s`.
    const char *meaning; // such as "New-Orders per minute"
    // The unit of time in seconds: 1 for tps, and 60 for a rate per minute.
    double period_s;

    // These two word the outcome of a --require rule. `absence` is shown in place of an unknown
    // value. `explain` may rewrite or extend the text of a known one, and may be NULL.
    const char *absence;
    void (*explain)(const struct figure *figure, const struct span *span, char *text, size_t bytes);
};

extern const struct figure_row tps_row, failed_row, failed_share_row, retries_row, latency_row,
    part_row, command_row, latency_deviation_row, start_lag_row, replica_lag_row,
    longest_outage_row;

enum event_phase {
    BEFORE_EVENT,
    DURING_EVENT,
    AFTER_EVENT,
    EVENT_PHASES,
};

struct figure {
    const struct figure_row *row;
    size_t type;      // the index of a transaction type or of a group's scope, or ALL_TYPES
    double statistic; // For a figure of times, this is a percentile or STATISTIC_MEAN.
    // For part_row this is an enum latency_part, and for command_row the index of a script's SQL
    // command.
    size_t index;
    // The name of an event, or NULL. Unless the row has the form KEY_OF_EVENT, the figure then
    // covers only `phase`: the time before, during or after that event. Such a figure is unknown
    // for a span whose `summary` is NULL.
    const char *event;
    enum event_phase phase;
};

struct figure_value figure_value(struct figure figure, const struct span *span);
// Shorthands for figure_value: a row's figure for all types together, and a statistic of the
// latency.
struct figure_value row_value(const struct figure_row *row, const struct span *span);
struct figure_value latency_value(const struct span *span, size_t type, double statistic);
// Returns the histogram of completed transactions from which the figure is computed. It is NULL
// unless the figure is a statistic of the latency, of one of its parts, or of a command's time.
const struct histogram *figure_sample_us(struct figure figure, const struct span *span);
// Converts a count of transactions over some seconds to the row's unit, such as tps or NOPM. It is
// 0 if no time has passed.
double row_throughput(const struct figure_row *row, double count, double seconds);

// The names that a figure's key may use, for a finished run or a planned one.
struct figure_scope {
    const Pb__Catalog *catalog;
    // The rows that only this workload has, in a list that ends with NULL. It may itself be NULL.
    const struct figure_row *const *own_rows;
    Pb__Event *const *events;
    size_t event_count;
};

// These return a figure's key, such as "new_order.p99", and its title, such as "New-Order p99". The
// texts live as long as the arena.
const char *figure_key(struct figure figure, const Pb__Catalog *catalog, struct arena *arena);
const char *figure_title(struct figure figure, const Pb__Catalog *catalog, struct arena *arena);
// Finds the figure that a key such as "new_order.p99" names, and overwrites parts of `key` in doing
// so. For an unknown key, the error suggests valid ones.
bool figure_parse(char *key, struct figure_scope scope, struct figure *figure, struct error *error);
// Returns the length of the longest key of a transaction type that `text` starts with and that is
// followed by a dot, or 0. The text cannot simply be split, because a type's key may itself contain
// dots and comparison operators.
size_t figure_type_key_length(const char *text, const Pb__Catalog *catalog);
