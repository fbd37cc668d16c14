// Confidence intervals for the change between two measurements of a positive figure. A change is a
// ratio, so the arithmetic is done on logarithms.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CONFIDENCE 0.95

enum {
    MOST_PAIRS = 1000
};

struct estimate {
    double value;
    double variance; // the variance of the value's logarithm
    double freedom;  // Student's degrees of freedom; 0 when the noise is unknown
    // For a censored value, which is only a bound: the true value may be up to 1 + room_above times
    // higher, or 1 + room_below times lower. Both are 0 for an exact value.
    double room_above;
    double room_below;
};

// `value` is the figure over all the data, and each of `parts` is the same figure over one run, or
// over one batch of consecutive seconds. The spread of the parts gives the variance. Parts that are
// NAN are left out.
struct estimate estimate_of_mean(double value, const double *parts, size_t count);
struct estimate estimate_of_percentile(double value, const double *parts, size_t count);

// Batch means assumes independent batches, but neighbouring ones are correlated. This returns the
// factor, at least 1, by which to multiply the variance when `seconds` was cut into that many
// `batches`. It fits a first-order autoregressive (AR(1)) model. Seconds that are NAN are left out.
double autocorrelation_factor(const double *seconds, size_t count, size_t batches);

// A relative change and its confidence interval. Each number is b / a - 1, so 0.05 means +5%.
struct difference {
    double change;
    bool has_interval;
    double low;
    double high;
};

// Welch's t interval on the logarithms. If a value is only a bound, the interval is widened to
// cover every value that the bound allows. `a.value` must be positive.
struct difference difference_between(struct estimate a, struct estimate b, double confidence);

// For a paired t-test. Each of `ratios` is b / a within one pair of runs, so anything that affected
// both runs alike cancels out. The value is their geometric mean, or NAN if any ratio is not a
// positive number.
struct estimate estimate_of_ratio(const double *ratios, size_t count);
struct difference difference_of_ratio(struct estimate ratio, double confidence);
// Power analysis: how many pairs of runs, as noisy as those behind `ratio`, would detect a true
// `change` with a probability of 80%. Returns 0 if the noise is unknown, or if more than MOST_PAIRS
// are needed.
size_t pairs_to_detect(struct estimate ratio, double change, double confidence);

// The two-sided critical value of Student's t distribution: a share `confidence` of the
// distribution lies between -t and t.
double student_t(double confidence, double freedom);
