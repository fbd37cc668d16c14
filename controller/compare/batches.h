// Estimates the noise of a figure within a single run, by the method of batch means: the measured
// seconds are cut into a few long batches, the figure is computed for each, and the spread of those
// values gives its variance.
#pragma once

#include "controller/compare/figure_list.h"

struct batches;

// `whole` is the part of the run to cut into batches. It must outlive the result, and its `seconds`
// must not change any more.
struct batches *batches_new(const struct span *whole);
// Call this once for each second in the run's journal, including those outside the batches.
void batches_add_second(struct batches *batches, const Pb__Interval *interval);
struct estimate batches_estimate(const struct batches *batches, struct figure figure);
void batches_free(struct batches *batches);
