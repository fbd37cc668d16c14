// When the work of one pool is due. Arrivals have no clock, fiber or connection, and belong to the
// pool's loop. Times count from the start of the run and must have been given to recorder_advance.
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

// The first member of each kind's own struct. All but the first three may be NULL.
struct arrivals {
    // How many jobs could be taken now.
    size_t (*waiting)(const struct arrivals *arrivals);
    // Fills in the oldest of them, for a connection that has been free since `free_since_ns`.
    void (*take)(struct arrivals *arrivals, struct job *job, int64_t free_since_ns, int64_t now_ns);
    void (*free)(struct arrivals *arrivals);

    // When to call `collect` next; INT64_MAX for never. Any other call may bring it closer.
    int64_t (*next_ns)(const struct arrivals *arrivals);
    // Notices what has become due.
    void (*collect)(struct arrivals *arrivals, int64_t now_ns);
    void (*note_ending)(struct arrivals *arrivals, const struct job *job, int64_t now_ns);
    void (*visit_waiting)(const struct arrivals *arrivals, struct open_visitor visitor);
    // A connection is about to take a job: drops up to `most` that are too old to begin, and says
    // how many.
    uint64_t (*skip_stale)(struct arrivals *arrivals, uint32_t connection, uint64_t most,
                           int64_t now_ns);
    // The last chance to record into the recorder's second.
    void (*end_second)(struct arrivals *arrivals, int64_t now_ns);
    // Follows the last `collect`: drops what is not to be run in the drain.
    void (*end_load)(struct arrivals *arrivals);
    // The drain is over: drops what `visit_waiting` does not show.
    void (*abandon)(struct arrivals *arrivals);
};

// Gives a job its type and its inputs.
struct job_source {
    void (*draw)(void *context, struct job *job);
    void *context;
    // So many of that type were skipped in that connection's turn. It may be NULL.
    void (*note_skipped)(void *context, uint32_t connection, uint32_t type, uint64_t count);
};

// A job is due the moment that a connection is free, so latency holds no queue of our own making.
struct arrivals *arrivals_back_to_back(struct job_source source, uint32_t connections,
                                       struct recorder *recorder);
