// Reads an agent's districts before and after a run, for its ledger.
#pragma once

#include "agent/engine/workload.h"

// Both wait on a connection of their own, for 30 seconds plus AUDIT_NS_PER_UNIT a warehouse at
// most. The first returns a ledger.
void *reconcile_before(const struct agent_run *run, struct error *error);
// It keeps trying while the database is down.
Pb__Reconciliation *reconcile_after(const struct agent_run *run, struct arena *arena);
