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
    PART_LOOP_LAG, // whatever the others leave
    LATENCY_PARTS,
};

extern const struct latency_part_row {
    const char *key; // in the names of figures, result keys and metrics
    const char *title;
    const char *meaning;
    size_t sum_offset;       // in a Pb__TimeSplit
    size_t histogram_offset; // in a Pb__Tally; 0 for a part that has no percentiles
    const char *needs;       // what a run must have for this part to occur; NULL if any run has it
} latency_parts[LATENCY_PARTS];

static inline uint64_t *latency_part_sum_us(const Pb__TimeSplit *time, enum latency_part part)
{
    return (uint64_t *)((const char *)time + latency_parts[part].sum_offset);
}

double time_split_total_us(const Pb__TimeSplit *time);
