// The transactions that were open at a moment of the run, by their age then.
#pragma once

#include "controller/figures/summary.h"

// Adds what a tally of that second tells of the moment `at_ns`.
void open_work_add(struct histogram *open_us, int64_t at_ns, const struct summary *summary,
                   uint32_t second, const Pb__Tally *tally);
