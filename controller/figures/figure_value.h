// What the evidence says of a figure, and how that is written. A value is a range: exact if its
// ends agree, otherwise a lower bound, and unknown if there is no evidence at all.
#pragma once

#include "common/base/text.h"
#include "common/measure/histogram.h"

#include <jansson.h>
#include <math.h>

struct figure_value {
    double least; // what outputs show; NAN if unknown
    double most;  // may be INFINITY
};

#define UNKNOWN_VALUE ((struct figure_value){NAN, NAN})

struct figure_value value_exact(double value);
// Whether the ends differ by more than a histogram can tell apart.
bool value_is_bound(struct figure_value value);

enum figure_unit {
    IN_TPS,
    IN_WHOLE_NUMBERS, // truncated, never rounded up
    IN_PERCENT,
    IN_MICROSECONDS,
};

// "55.1 ms", or "-" for NAN.
struct short_text figure_unit_text(enum figure_unit unit, double number);
// "55.1 ms", "at least 7.00 s" or "unknown".
struct short_text value_text(enum figure_unit unit, struct figure_value value);
// For tables: "55.1 ms", ">7.00 s" or "-".
struct short_text value_cell(enum figure_unit unit, struct figure_value value);

// Puts its least value, or null, under the key. A lower bound also has its key listed in the
// object's `at_least`.
void put_figure(json_t *object, const char *key, struct figure_value value, bool is_whole);
bool json_lists_bound(const json_t *object, const char *key);

// A statistic of times is a percentile, from above 0 to 100 for the maximum, or this.
#define STATISTIC_MEAN 0.0

enum {
    NAMED_STATISTICS = 7
};

// Those that result.json and the tables of latencies hold, in their order.
extern const struct named_statistic {
    const char *key; // p999
    double percent;
} named_statistics[NAMED_STATISTICS];

// A sample of times of which some are censored: only a bound on them is known.
struct censored_times {
    const struct histogram *known_us;
    const struct histogram *at_least_us; // their lower bounds; may be NULL
    uint64_t unknown;                    // so many more may be of any length
    struct spread at_most_us;            // and these have only an upper bound
    // So many might not belong to the sample, so they cannot lower the least value.
    uint64_t never_begun;
    bool lacks_more; // an unknown number
};

// The least value counts each censored time at its lower bound, and the most at its upper one.
struct figure_value censored_statistic(struct censored_times times, double statistic);
