// Whether two measurements of a positive figure differ by more than their noise. Differences are
// ratios, so the arithmetic is done on logarithms.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CONFIDENCE 0.95

enum {
    MOST_PAIRS = 1000
};

struct estimate {
    double value;
    double variance; // of its logarithm
    double freedom;  // Student's degrees of freedom; 0 when the noise is unknown
    // For a value that is only a bound: the truth may be 1 + so many times higher, or lower.
    double room_above;
    double room_below;
};

// `value` was measured over all the data, and each of `parts` over one repeat or one batch of
// consecutive seconds. Parts that are NAN are left out.
struct estimate estimate_of_mean(double value, const double *parts, size_t count);
struct estimate estimate_of_percentile(double value, const double *parts, size_t count);

// What to multiply the variance by when the parts were `batches` of this series, because
// neighbouring batches are still correlated. At least 1. Seconds that are NAN are left out.
double correlation_allowance(const double *seconds, size_t count, size_t batches);

// Each is b / a - 1.
struct difference {
    double change;
    bool has_interval;
    double low;
    double high;
};

// Welch's interval, widened to hold for any values that the two bounds allow. `a.value` must be
// positive.
struct difference difference_between(struct estimate a, struct estimate b, double confidence);

// From runs that were made in pairs: each of `ratios` is b / a within one pair, so whatever moved
// both alike drops out. NAN if any is not a positive number.
struct estimate estimate_of_ratio(const double *ratios, size_t count);
struct difference difference_of_ratio(struct estimate ratio, double confidence);
// How many pairs as noisy as those of `ratio` would show a true `change` four times in five. 0 if
// the noise is unknown, or if more than MOST_PAIRS are needed.
size_t pairs_to_show(struct estimate ratio, double change, double confidence);

// The t for which Student's distribution has `confidence` between -t and t.
double student_t(double confidence, double freedom);
