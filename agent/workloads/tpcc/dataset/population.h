// Generates the initial rows of the tables (TPC-C 4.3.3.1). They depend only on the seed, the
// table, the warehouse and the given time, so every agent would generate the same rows. Only one
// thread at a time may use a population.
#pragma once

#include "agent/db/value.h"
#include "agent/workloads/tpcc/dataset/tables.h"

struct population;

// Returns NURand's constant C for the last names that are loaded with this seed (2.1.6.1).
uint32_t population_c_load(uint64_t seed);

// Starts generating one table's rows for one warehouse. For the item table, pass warehouse 0.
struct population *population_new(uint64_t seed, enum table table, uint32_t w_id,
                                  int64_t now_unix_us);
void population_free(struct population *population);

// Gives the next row, in the order of schema.sql, and returns its number of fields: 0 after the
// last row. The fields last until the next call.
size_t population_next(struct population *population, const struct db_value **fields);
