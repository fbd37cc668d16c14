// Tells a sample that breaks a rule from one that is too small to show anything. A sample inside
// the range passes, as the standard says, once it has 30 members. One outside fails only if chance
// is not to blame: either the sample is so large that a true driver stays inside the range, or a
// driver at the range's very edge would stray so far less than once in 10,000 runs.
#pragma once

#include "controller/verdict/verdict.h"

#include <stdint.h>

enum {
    MIN_SAMPLE = 30
};

// What a rule allows, and what a true driver aims at; NAN for no aim.
struct allowed {
    double low;
    double high;
    double aim;
};

// The share of `hits` among independent `trials`, in percent.
enum finding_status significance_of_share(uint64_t hits, uint64_t trials, struct allowed percent);
// The mean of `count` independent values that each have this standard deviation.
enum finding_status significance_of_mean(double mean, uint64_t count, double deviation,
                                         struct allowed allowed);
// A number of independent events.
enum finding_status significance_of_count(uint64_t count, struct allowed allowed);
// Whether the bins are equally likely; `bin_count` must be odd.
enum finding_status significance_of_uniformity(const uint64_t *bins, size_t bin_count);
