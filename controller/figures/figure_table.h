// The table of figures: the one definition of each, which every output and every judgement reads.
// A row is a kind of figure; a `struct figure` is one of that kind, such as checkout.database.p99.
// docs/reference/figures.md gives the definitions in words.
#pragma once

#include "common/base/error.h"
#include "controller/figures/figure_value.h"
#include "controller/figures/span.h"
#include "event.pb-c.h"

struct figure;

// How the keys of a row's figures are made.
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

    // Only of a throughput.
    const char *meaning; // "New-Orders per minute"
    double period_s;     // the time that it is counted over: 1 for tps, 60 for NOPM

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
    size_t type;      // a type, a group, or ALL_TYPES
    double statistic; // of times; see figure_value.h
    size_t index;     // an enum latency_part, or a command counted from 0
    // NULL, or the name of an event. Unless the row is of the form KEY_OF_EVENT, the figure is then
    // that of this phase of it. Only a span that has its summary knows such figures.
    const char *event;
    enum event_phase phase;
};

struct figure_value figure_value(struct figure figure, const struct span *span);
// Shorthands for figure_value: a row's figure for all types together, and a statistic of the
// latency.
struct figure_value row_value(const struct figure_row *row, const struct span *span);
struct figure_value latency_value(const struct span *span, size_t type, double statistic);
// The completed transactions that the figure rests on; NULL unless it is a statistic of latencies.
const struct histogram *figure_sample_us(struct figure figure, const struct span *span);
// Converts a count of transactions over some seconds to the row's unit, such as tps or NOPM. It is
// 0 if no time has passed.
double row_throughput(const struct figure_row *row, double count, double seconds);

// The names that a figure's key may use, for a finished run or a planned one.
struct figure_scope {
    const Pb__Catalog *catalog;
    const struct figure_row *const *own_rows; // the workload's, ending with NULL; or NULL
    Pb__Event *const *events;
    size_t event_count;
};

// "new_order.p99" and "New-Order p99", in the arena.
const char *figure_key(struct figure figure, const Pb__Catalog *catalog, struct arena *arena);
const char *figure_title(struct figure figure, const Pb__Catalog *catalog, struct arena *arena);
// The figure that a key names. The error says what would be right. It writes to `key`.
bool figure_parse(char *key, struct figure_scope scope, struct figure *figure, struct error *error);
// A type's key may hold dots and signs of comparison. This is the length of the longest one that
// the text starts with, followed by a dot; or 0.
size_t figure_type_key_length(const char *text, const Pb__Catalog *catalog);
