// Finds the transactions that were still open at the end of a span, and their ages at that moment.
// Once they have ended, their latencies count in the span as well.
#pragma once

#include "controller/figures/summary.h"

// Adds the transactions that this second shows to have been open at the span's end to the span's
// open_at_end_us.
void open_work_add(struct span *span, const struct summary *summary, const Pb__Interval *interval);
