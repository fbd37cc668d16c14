// The figures that are compared, and their estimates from one run or from several.
#pragma once

#include "catalog.pb-c.h"
#include "common/base/text.h"
#include "common/measure/interval.h"
#include "controller/compare/statistics.h"

enum {
    COMPARED_PERCENTILES = 3,
    FIGURE_RATE = 0, // of the headline; the latencies follow, by type and then by percentile
    FIGURES_PER_STAGE = 1 + COMPARED_PERCENTILES, // those of merged_catalog; they follow the run's
    HEADLINE_FIGURES = FIGURES_PER_STAGE,         // the same, of the types that the headline counts
    MAX_FIGURES =
        1 + MAX_TRANSACTION_TYPES * COMPARED_PERCENTILES + MAX_RATE_STAGES * FIGURES_PER_STAGE,
};

// The types count as one in a stage, and where the sides ran different scripts.
extern const Pb__Catalog merged_catalog;

size_t figure_count(const Pb__Catalog *catalog);
// Of a latency.
size_t figure_transaction(size_t figure);
double figure_percent(size_t figure);
// Of a type's or a stage's figure: "new_order.p99" and "New-Order p99", or "stage1.tps".
const char *figure_key(const char *owner_key, size_t figure, struct arena *arena);
char *figure_title(const char *owner_title, size_t figure, struct arena *arena);

// What was measured over some stretch: a batch of seconds, a run, or all the runs of a side.
struct stretch {
    const Pb__Catalog *catalog;
    double seconds;
    struct histogram *latency_us; // for each type
};

// So many empty ones. The catalog must outlive them.
struct stretch *stretches_new(const Pb__Catalog *catalog, size_t count);
void stretches_free(struct stretch *stretches, size_t count);

// NAN for a latency without samples, and for a stretch without time.
double figure_value(size_t figure, const struct stretch *stretch);
// The figure over `whole`, with its noise judged from its values in the parts that make that up.
struct estimate figure_estimate(size_t figure, const struct stretch *whole, double *values,
                                size_t count);

// One run's whole measured seconds, cut into a few long batches.
struct batches;

struct batches *batches_new(const Pb__Catalog *catalog, size_t seconds);
// Adds latencies of the second that many after the first.
void batches_add(struct batches *batches, size_t second, size_t type,
                 const Pb__Histogram *latency_us);
struct estimate batches_estimate(const struct batches *batches, size_t figure,
                                 const struct stretch *whole);
void batches_free(struct batches *batches);
