// Reads the state of this agent's districts before and after a run, so that the ledger can check
// for lost commits.
#pragma once

#include "agent/engine/workload.h"

// Both functions use a connection of their own, and wait for at most 30 seconds plus
// AUDIT_NS_PER_UNIT for each warehouse. reconcile_before returns a new ledger.
void *reconcile_before(const struct agent_run *run, struct error *error);
// Compares the districts with the ledger. If the database is down, it retries until its deadline.
Pb__Reconciliation *reconcile_after(const struct agent_run *run, struct arena *arena);
