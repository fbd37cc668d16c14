// Reads d_next_o_id of the agent's districts into its ledger, on a connection of its own. Both
// calls wait, for 30 seconds at most, so only fibers make them.
#pragma once

#include "agent/engine/part.h"

// Before the run.
bool audit_open(const struct part *part, struct error *error);
// After the run. It keeps trying while the database is down.
Pb__Reconciliation *audit_close(const struct part *part, struct arena *arena);
