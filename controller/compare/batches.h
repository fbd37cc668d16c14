// The noise within a single run, by the method of batch means: the whole seconds of a span are cut
// into a few long batches, and a figure's noise is judged from its value in each.
#pragma once

#include "controller/compare/figure_list.h"

struct batches;

// Borrows the span, whose `seconds` must be final.
struct batches *batches_new(const struct span *whole);
// Give it each second of the run.
void batches_add_second(struct batches *batches, const Pb__Interval *interval);
struct estimate batches_estimate(const struct batches *batches, struct figure figure);
void batches_free(struct batches *batches);
