// An arrival process: it decides when each transaction of one pool is due to start. There are three
// kinds: back to back (closed loop), at a given rate (open loop), and a workload's own. Arrivals
// read no clock and use no fiber or connection. They belong to the pool's loop. Times count from
// the start of the run, and the caller must already have passed each one to recorder_advance.
#pragma once

#include "agent/engine/recorder.h"

// A transaction that has become due and has not ended.
struct open_transaction {
    uint32_t type;
    int64_t due_ns;
    uint64_t retries;
};

struct open_visitor {
    void (*visit)(void *context, struct open_transaction open);
    void *context;
};

// The methods of an arrival process. Each kind embeds this as the first member of its own struct.
// `waiting`, `take` and `free` are required; the others may be NULL.
struct arrivals {
    // Returns how many jobs are due and have not been taken yet.
    size_t (*waiting)(const struct arrivals *arrivals);
    // Fills `job` with the oldest waiting job, for a connection that has been free since
    // `free_since_ns`.
    void (*take)(struct arrivals *arrivals, struct job *job, int64_t free_since_ns, int64_t now_ns);
    void (*free)(struct arrivals *arrivals);

    // Returns when `collect` must be called next, or INT64_MAX for never. Any other call may make
    // that time earlier, so ask again afterwards.
    int64_t (*next_ns)(const struct arrivals *arrivals);
    // Adds the work that has become due by now to the waiting jobs.
    void (*collect)(struct arrivals *arrivals, int64_t now_ns);
    void (*note_ending)(struct arrivals *arrivals, const struct job *job, int64_t now_ns);
    void (*visit_waiting)(const struct arrivals *arrivals, struct open_visitor visitor);
    // Called just before a connection takes a job. Drops up to `most` waiting jobs that have
    // already exceeded the latency limit, and returns how many it dropped.
    uint64_t (*skip_stale)(struct arrivals *arrivals, uint32_t connection, uint64_t most,
                           int64_t now_ns);
    // Called at the end of each second, before the recorder hands that second over.
    void (*end_second)(struct arrivals *arrivals, int64_t now_ns);
    // Called when the load ends, after the last `collect`. Drops the waiting work that the drain
    // (the time allowed for open transactions to finish) should not run.
    void (*end_load)(struct arrivals *arrivals);
    // Called when the drain is over. Drops any remaining work that `visit_waiting` does not list.
    void (*abandon)(struct arrivals *arrivals);
};

// The callbacks by which an arrival process has the workload choose a job's type and inputs.
struct job_source {
    void (*draw)(void *context, struct job *job);
    void *context;
    // Reports that `count` jobs of that type were skipped when that connection came to take one. It
    // may be NULL.
    void (*note_skipped)(void *context, uint32_t connection, uint32_t type, uint64_t count);
};

// Closed-loop arrivals: a job becomes due at the moment when a connection is free. Latency then
// includes no time in the client's queue.
struct arrivals *arrivals_back_to_back(struct job_source source, uint32_t connections,
                                       struct recorder *recorder);
