// The figures that are compared, and their estimates from one run or from several.
#pragma once

#include "common/measure/histogram.h"
#include "common/tpcc/tpcc.h"
#include "controller/compare/statistics.h"

enum {
    COMPARED_PERCENTILES = 3,
    LATENCY_FIGURES = TRANSACTION_TYPES * COMPARED_PERCENTILES,
    FIGURE_NOPM = 0, // the latencies follow, by transaction and then by percentile
    FIGURES = 1 + LATENCY_FIGURES,
};

enum transaction_type figure_transaction(size_t figure);
double figure_percent(size_t figure);

// What was measured over some stretch: a batch of seconds, a run, or all the runs of a side.
struct stretch {
    double seconds;
    struct histogram latency_us[TRANSACTION_TYPES];
};

// The figure over `whole`, with its noise judged from the parts that make it up.
struct estimate figure_estimate(size_t figure, const struct stretch *whole,
                                const struct stretch *parts, size_t count);

// One run's whole measured seconds, cut into a few long batches.
struct batches;

struct batches *batches_new(size_t seconds);
// Adds latencies of the second that many after the first.
void batches_add(struct batches *batches, size_t second, enum transaction_type type,
                 const Pb__Histogram *latency_us);
struct estimate batches_estimate(const struct batches *batches, size_t figure,
                                 const struct stretch *whole);
void batches_free(struct batches *batches);
