// The value of a figure, and how it is written. A value is a range, because some latencies are
// censored. It is exact if its two ends agree, a lower bound if they differ, and unknown if nothing
// was measured.
#pragma once

#include "common/base/text.h"
#include "common/measure/histogram.h"

#include <jansson.h>
#include <math.h>

struct figure_value {
    // The lower end of the range, which outputs show. It is NAN if the value is unknown.
    double least;
    double most; // may be INFINITY
};

#define UNKNOWN_VALUE ((struct figure_value){NAN, NAN})

struct figure_value value_exact(double value);
// Whether the value is only a lower bound, because its two ends differ by more than a histogram's
// precision.
bool value_is_bound(struct figure_value value);

enum figure_unit {
    IN_TPS,
    IN_WHOLE_NUMBERS, // truncated, never rounded up
    IN_PERCENT,
    IN_MICROSECONDS,
};

// Formats a number in its unit, as in "55.1 ms". NAN becomes "-".
struct short_text figure_unit_text(enum figure_unit unit, double number);
// Formats a value for a sentence: "55.1 ms", "at least 7.00 s" or "unknown".
struct short_text value_text(enum figure_unit unit, struct figure_value value);
// Formats a value for a table's cell: "55.1 ms", ">7.00 s" or "-".
struct short_text value_cell(enum figure_unit unit, struct figure_value value);

// Writes the value's lower end to a JSON object, or null if it is unknown. If it is only a lower
// bound, the key is also listed in the object's `at_least` array.
void put_figure(json_t *object, const char *key, struct figure_value value, bool is_whole);
bool json_lists_bound(const json_t *object, const char *key);

// A `statistic` argument is either a percentile, above 0 and up to 100 for the maximum, or this
// constant for the mean.
#define STATISTIC_MEAN 0.0

enum {
    NAMED_STATISTICS = 7
};

// The statistics that result.json and the tables of latencies show, in the order in which they show
// them.
extern const struct named_statistic {
    const char *key; // such as "p999" for the 99.9th percentile
    double percent;
} named_statistics[NAMED_STATISTICS];

// A sample of times of which some are censored: only a bound on them is known.
struct censored_times {
    const struct histogram *known_us;
    // The lower bounds of the times that are known only to be at least so long. It may be NULL.
    const struct histogram *at_least_us;
    uint64_t unknown; // how many further samples there are of which nothing is known
    // The count, sum and maximum of the upper bounds of further times, of which nothing else is
    // known.
    struct spread at_most_us;
    // The number of transactions that never began, and so might never have added a sample. They can
    // raise the upper end of a statistic, but do not count towards its lower end.
    uint64_t never_begun;
    bool lacks_more; // an unknown number of samples is missing, so there is no upper bound
};

// Bounds a statistic of censored times. The lower end takes each censored time at its lower bound,
// and the upper end takes each at its upper bound, which may be infinite.
struct figure_value censored_statistic(struct censored_times times, double statistic);
