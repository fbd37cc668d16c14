// Arrivals as the standard has them: terminals that key, wait for their response, and think
// (5.2.2). A Delivery is queued in its terminal's place, which moves on at once (2.7.2.1).
#pragma once

#include "agent/engine/arrivals.h"
#include "agent/workloads/tpcc/terminal.h"

// Borrows both. The terminals must have waits.
struct arrivals *paced_arrivals_new(struct terminals *terminals, struct recorder *recorder);
