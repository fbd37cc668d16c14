// Connections that serve one queue. Each has a fiber that keeps it open and runs one job after
// another on it; in a simulated run a timer stands in for the connection. A pool belongs to a loop.
#pragma once

#include "agent/engine/job_queue.h"
#include "agent/engine/loop_context.h"

struct pool;

// Starts opening the connections.
struct pool *pool_new(struct loop_context *loop, const struct pool_layout *layout);
// Call when the loop's fibers have ended.
void pool_free(struct pool *pool);

struct job_queue *pool_queue(const struct pool *pool);
// Lets work become due, once start_clock_ns has come.
void pool_start(struct pool *pool);
// Call at each probe: tells the recorder what waits, and notices idle connections that the server
// has closed and work that was collected from outside the pool.
void pool_tend(struct pool *pool);
// Lets no more work become due.
void pool_stop(struct pool *pool);
