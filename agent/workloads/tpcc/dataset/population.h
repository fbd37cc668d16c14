// The initial rows (4.3.3.1). They depend only on the seed, the table, the warehouse and the time
// given, so any agent makes the same ones. One thread at a time.
#pragma once

#include "agent/db/value.h"
#include "agent/workloads/tpcc/dataset/tables.h"

struct population;

// The C of NURand for last names (2.1.6.1).
uint32_t population_c_load(uint64_t seed);

// One table's rows for one warehouse; the items belong to warehouse 0.
struct population *population_new(uint64_t seed, enum table table, uint32_t w_id,
                                  int64_t now_unix_us);
void population_free(struct population *population);

// Gives the next row, in the order of schema.sql, and returns its number of fields: 0 after the
// last row. The fields last until the next call.
size_t population_next(struct population *population, const struct db_value **fields);
