// The parts that a transaction's latency is made of. Recording, merging, --require, comparisons and
// every output go by this table, so a new part needs a row here, its fields in interval.proto, and
// the code that times it.
#pragma once

#include "interval.pb-c.h"

#include <stdbool.h>

enum latency_part {
    PART_DATABASE,
    PART_RETRIES,
    PART_CONNECT,
    PART_SLEEP,
    PART_CONNECTION_WAIT,
    PART_LOOP_LAG, // the latency that remains after all other parts
    LATENCY_PARTS,
};

extern const struct latency_part_row {
    const char *key; // The part's name in figures' keys, result files and metrics.
    const char *title;
    const char *meaning;
    size_t sum_offset; // the offset of the part's sum in a Pb__TimeSplit
    // The offset of the part's histogram in a Pb__Tally, or 0 if the part has no percentiles.
    size_t histogram_offset;
    const char *needs; // what a run must have for this part to occur; NULL if any run has it
} latency_parts[LATENCY_PARTS];

static inline uint64_t *latency_part_sum_us(const Pb__TimeSplit *time, enum latency_part part)
{
    return (uint64_t *)((const char *)time + latency_parts[part].sum_offset);
}

double time_split_total_us(const Pb__TimeSplit *time);
