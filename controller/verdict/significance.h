// Decides whether a sampled figure, such as the share of remote Payments, breaks one of the
// standard's ranges or is only off by chance. A figure inside the range passes once the sample has
// 30 members. A figure outside it fails in two cases: the sample is so large that a correct driver
// would stay inside, or a driver at the very edge of the range would stray so far in fewer than 1
// of 10,000 runs (by the Chernoff bound). Otherwise the data is insufficient.
#pragma once

#include "controller/verdict/verdict.h"

#include <stdint.h>

enum {
    MIN_SAMPLE = 30
};

// The range that a rule allows, and the value that a correct driver aims at (NAN if there is none).
struct allowed {
    double low;
    double high;
    double aim;
};

// Judges whether `hits`, as a percentage of independent `trials`, lies in the allowed range.
enum finding_status significance_of_share(uint64_t hits, uint64_t trials, struct allowed percent);
// Judges whether the mean of `count` independent values lies in the allowed range. `deviation` is
// the standard deviation of one value.
enum finding_status significance_of_mean(double mean, uint64_t count, double deviation,
                                         struct allowed allowed);
// Judges whether a count of independent events, which has a Poisson distribution, lies in the
// allowed range.
enum finding_status significance_of_count(uint64_t count, struct allowed allowed);
// A chi-squared test of whether the bins are equally likely. `bin_count` must be odd.
enum finding_status significance_of_uniformity(const uint64_t *bins, size_t bin_count);
