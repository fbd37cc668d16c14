// The transactions that were open at the end of a span, by their age then. Their latencies are
// among the span's own, once they have ended.
#pragma once

#include "controller/figures/summary.h"

// Adds what that second tells of them to the span's open_at_end_us.
void open_work_add(struct span *span, const struct summary *summary, const Pb__Interval *interval);
