// The functions that write the parts of result.json. Only this folder uses them.
#pragma once

#include "controller/verdict/verdict.h"

#include <jansson.h>

void put_seconds(json_t *object, const char *key, int64_t ns);
// Adds an object with the mean, the percentiles and the maximum of a latency figure. The figure's
// own `statistic` is ignored.
void put_times(json_t *parent, const char *key, struct figure figure, const struct span *span);
void put_throughput(json_t *object, const struct figure_row *row, size_t type,
                    const struct span *span);
// Like put_times, but takes the latencies straight from a histogram, for times that figure_table.c
// does not define.
void put_histogram(json_t *parent, const char *key, const struct histogram *histogram);

void result_json_put_server(json_t *root, const struct summary *summary);
// Adds the keys `rate`, `stages` and `curve`.
void result_json_put_rate(json_t *root, const struct summary *summary);
void result_json_put_replicas(json_t *root, const struct summary *summary);
// Adds the keys `groups` and `events`.
void result_json_put_groups(json_t *root, const struct summary *summary);
// Adds the outcomes, the throughput and the latencies of the measured interval. `type` selects one
// transaction type, one group, or ALL_TYPES.
void result_json_put_measured(json_t *object, const struct summary *summary, size_t type);
void result_json_put_verdict(json_t *object, const struct verdict *verdict);
