// The initial rows (4.3.3.1) as binary COPY data. They depend only on the seed, the table, the
// warehouse and the time given, so any agent makes the same ones. One thread at a time.
#pragma once

#include "agent/tpcc/dataset/tables.h"

#include <stddef.h>

struct population;

// The C of NURand for last names (2.1.6.1).
uint32_t population_c_load(uint64_t seed);

// One table's rows for one warehouse; the items belong to warehouse 0. `now_us` counts from 2000.
struct population *population_new(uint64_t seed, enum table table, uint32_t w_id, int64_t now_us);
void population_free(struct population *population);

// Gives the next piece of the COPY stream, which lasts until the next call, and returns its
// length: 0 after the end.
size_t population_next(struct population *population, const char **bytes);
// The rows given so far.
uint64_t population_rows(const struct population *population);
