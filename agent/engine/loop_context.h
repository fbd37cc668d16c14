// The state that everything on one event loop shares during a run: its pools, their connections to
// replicas, and the lag prober. Only that loop's thread uses it, and it outlives all of them.
#pragma once

#include "agent/engine/dialer.h"
#include "agent/engine/recorder.h"
#include "common/base/clock.h"

struct loop_context {
    const struct agent_run *run;
    int64_t start_clock_ns; // the start of the run, on the monotonic clock
    struct recorder recorder;
    struct dialer dialers[MAX_ENDPOINTS];
    struct fiber_group fibers;
    struct lag_prober *lag_prober; // NULL unless the run measures replication lag

    // These track the opening of the loop's connections before the run.
    uint32_t unopened;
    bool cannot_open;
    struct error open_error;
    bool shares_database_host;
    // The loop's main fiber waits here. It is woken when the last connection has opened, when one
    // cannot be opened, and when a pool has done all the transactions of a --transactions run.
    struct wait_queue progress;
};

// Returns the time since the start of the run, and advances the recorder to it.
static inline int64_t loop_context_now(struct loop_context *loop)
{
    int64_t now_ns = clock_now_ns() - loop->start_clock_ns;
    recorder_advance(&loop->recorder, now_ns);
    return now_ns;
}

// Opens one connection before the run, retrying for a few seconds, and counts down `unopened`.
// `*db` stays NULL in a simulated run. If `keeps` is false, the connection is only tested and then
// closed. Returns false if the fiber was cancelled, or if this or another of the loop's connections
// could not be opened.
bool loop_context_open(struct loop_context *loop, uint32_t endpoint, bool keeps, struct db **db);
