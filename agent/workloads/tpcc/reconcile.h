// Counts an agent's New-Orders for each district, and compares them with the growth of d_next_o_id
// (3.5.4). The size of the ledger depends on the warehouses alone.
#pragma once

#include "agent/engine/workload.h"
#include "agent/workloads/tpcc/transactions/transaction.h"

struct ledger;

// These two wait, for 30 seconds at most, on a connection of their own.
void *reconcile_before(const struct agent_run *run, struct error *error);
// It keeps trying while the database is down.
Pb__Reconciliation *reconcile_after(const struct agent_run *run, struct arena *arena);

// Loops may count at the same time, each for its own warehouses.
void reconcile_count(struct ledger *ledger, const struct transaction *transaction,
                     enum attempt_outcome ending);
