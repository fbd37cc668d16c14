// Work that becomes due at the workload's rate, whatever the database does. What waits is the
// distance between two cursors on the pool's schedule, and its inputs are drawn only when it
// begins.
#pragma once

#include "agent/engine/arrivals.h"
#include "agent/engine/layout.h"

// Borrows the workload, which must have a valid rate, and the recorder.
struct arrivals *rate_arrivals_new(struct job_source source, const Pb__Workload *workload,
                                   const struct pool_layout *pool, struct recorder *recorder);
