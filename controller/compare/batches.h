// Estimates the noise of a figure within a single run, by the method of batch means: the measured
// seconds are cut into a few long batches, the figure is computed for each, and the spread of those
// values gives its variance.
#pragma once

#include "controller/compare/figure_list.h"

struct batches;

// Borrows the span, whose `seconds` must be final.
struct batches *batches_new(const struct span *whole);
// Call this with every second of the run.
void batches_add_second(struct batches *batches, const Pb__Interval *interval);
struct estimate batches_estimate(const struct batches *batches, struct figure figure);
void batches_free(struct batches *batches);
