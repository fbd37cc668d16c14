// --sql standard: a round trip for each step of the standard's profiles, in plain SQL. Rows are
// locked in the order that profile.h gives.
#pragma once

#include "agent/workloads/tpcc/transactions/exchange.h"

bool standard_prepare(struct db *db, Pb__Isolation isolation, int64_t deadline_ns,
                      struct db_error *error);
void standard_run(struct exchange *exchange);
