// Connections that serve one queue. Each has a fiber that keeps it open and runs one job after
// another on it; in a simulated run a timer stands in for the connection. A pool belongs to a loop.
#pragma once

#include "agent/engine/dialer.h"
#include "agent/engine/job_queue.h"

// What the pools of one loop have in common. It outlives them.
struct loop_context {
    const struct agent_run *run;
    int64_t start_clock_ns; // the start of the run, on the monotonic clock
    struct recorder recorder;
    struct dialer dialers[MAX_ENDPOINTS];
    struct fiber_group fibers;
    struct lag_prober *lag_prober; // or NULL

    // Before the run. `progress` is woken when the last connection opens, or one cannot;
    // and later when a pool has done its transactions_per_unit.
    uint32_t unopened;
    bool cannot_open;
    struct error open_error;
    bool shares_database_host;
    struct wait_queue progress;
};

// Reads the clock and advances the recorder. The result counts from the start of the run.
int64_t loop_context_now(struct loop_context *loop);

// Before the run: opens one of the `unopened`, patiently. `*db` stays NULL when simulated, and
// unless it is to be kept. False if the fiber was cancelled, or the loop cannot open them all.
bool loop_context_open(struct loop_context *loop, uint32_t endpoint, bool keeps, struct db **db);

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
