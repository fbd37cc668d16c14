// The figures of a span as pgbench's summary and progress lines count them.
#pragma once

#include "controller/figures/figure_table.h"

struct pgbench_figures {
    const Pb__Outcomes *outcomes;
    uint64_t processed;
    uint64_t failed; // includes the commits that were never answered
    uint64_t total;  // processed, failed and skipped
    // The times below are those of the processed transactions, and 0 if there are none. The lag is
    // the time from when a transaction was due until it began.
    double latency_ms;
    double deviation_ms;
    double lag_ms;
    double longest_lag_ms;
    double connect_ms;
};

struct pgbench_figures pgbench_figures_of(const struct span *span, size_t type);
