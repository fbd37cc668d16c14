// A pool is a set of connections that serve one job queue. Each connection has a fiber, which keeps
// it open and runs one job after another on it. In a simulated run a timer takes the place of the
// database. A pool belongs to one loop.
#pragma once

#include "agent/engine/job_queue.h"
#include "agent/engine/loop_context.h"

struct pool;

// Starts opening the connections.
struct pool *pool_new(struct loop_context *loop, const struct pool_layout *layout);
// Call when the loop's fibers have ended.
void pool_free(struct pool *pool);

struct job_queue *pool_queue(const struct pool *pool);
// Starts the load. Call it once the run's start time has come.
void pool_start(struct pool *pool);
// Call this at each of the loop's periodic probes. It tells the recorder which endpoints jobs are
// waiting for, notices idle connections that the server has closed, and wakes connections for any
// waiting jobs.
void pool_tend(struct pool *pool);
// Stops the load: no more jobs become due.
void pool_stop(struct pool *pool);
