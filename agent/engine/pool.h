// Connections that serve one schedule. Each has a fiber that keeps it open and runs one job after
// another on it; in a simulated run a timer stands in for the connection. A pool belongs to a loop.
#pragma once

#include "agent/engine/dialer.h"
#include "agent/engine/part.h"
#include "agent/workloads/tpcc/delivery_log.h"
#include "agent/workloads/tpcc/schedule.h"

// What the pools of one loop have in common. It outlives them.
struct pool_commons {
    const struct part *part;
    int64_t start_clock_ns; // the start of the run, on the monotonic clock
    struct recorder recorder;
    struct delivery_log *delivery_log;
    struct dialer dialers[MAX_ENDPOINTS];
    struct fiber_group fibers;

    // Before the run. `progress` is woken when the last connection opens, or one cannot.
    uint32_t unopened;
    bool cannot_open;
    struct error open_error;
    bool shares_database_host;
    struct wait_queue progress;
};

// Reads the clock and advances the recorder. The result counts from the start of the run.
int64_t pool_commons_now(struct pool_commons *commons);

struct pool;

// Starts opening the connections.
struct pool *pool_new(struct pool_commons *commons, const struct pool_layout *layout);
// Call when the commons' fibers have ended.
void pool_free(struct pool *pool);

struct schedule *pool_schedule(const struct pool *pool);
// Starts the terminals, once start_clock_ns has come.
void pool_start(struct pool *pool);
// Call every so often: notices idle connections that the server has closed, and work that was
// collected from outside the pool.
void pool_tend(struct pool *pool);
// Lets no more terminals become due.
void pool_stop(struct pool *pool);
