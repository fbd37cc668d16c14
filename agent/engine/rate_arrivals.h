// Open-loop arrivals: jobs become due at the workload's rate, however slowly the database answers,
// which avoids coordinated omission. Waiting jobs take no memory. The backlog is the distance
// between two cursors on the pool's schedule, and a job's inputs are drawn only when it begins.
#pragma once

#include "agent/engine/arrivals.h"
#include "agent/engine/layout.h"

// The workload must have a valid rate. It and the recorder must outlive the arrivals.
struct arrivals *rate_arrivals_new(struct job_source source, const Pb__Workload *workload,
                                   const struct pool_layout *pool, struct recorder *recorder);
