// Counts an agent's New-Orders for each district, and compares them with the growth of d_next_o_id
// (3.5.4). Its size depends on the warehouses alone. Loops may count at the same time, each for its
// own warehouses; the rest runs before they start or after they have stopped.
#pragma once

#include "agent/engine/job.h"

struct ledger;

struct ledger *ledger_new(const Pb__Share *share);
// NULL is fine.
void ledger_free(struct ledger *ledger);

// Takes d_next_o_id as it is before the run.
void ledger_open(struct ledger *ledger, uint32_t w_id, uint32_t d_id, int64_t next_o_id);
void ledger_count(struct ledger *ledger, const struct transaction *transaction,
                  enum job_ending ending);
// Takes d_next_o_id as it is after the run, and adds the district to `result`.
void ledger_close(const struct ledger *ledger, uint32_t w_id, uint32_t d_id, int64_t next_o_id,
                  Pb__Reconciliation *result);
