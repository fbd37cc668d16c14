// A transaction from the moment that it first gets a connection until it ends. Its job_queue owns
// it. Times count from the start of the run.
#pragma once

#include "common/measure/latency_parts.h"

#include <stdbool.h>
#include <stdint.h>

enum attempt_outcome {
    // These four end a job.
    ATTEMPT_COMMITTED,
    ATTEMPT_ROLLED_BACK, // as the workload intends
    ATTEMPT_FAILED,      // it was rolled back: a missing row, a timeout of the server's, ...
    ATTEMPT_UNKNOWN,     // a commit was sent; then a connection broke or the deadline came

    ATTEMPT_FATAL,    // failed, and will never clear: a missing table, no permission, ...
    ATTEMPT_CONFLICT, // nothing was changed: try again with the same inputs
    ATTEMPT_LOST,     // the connection broke and nothing was changed
    // The server cannot reach the rows for now, and nothing was changed. Not for has_clients.
    ATTEMPT_UNREACHABLE,
    ATTEMPT_DEADLINE, // the deadline passed or the fiber was cancelled; nothing was changed
};

enum job_failure {
    FAILURE_OTHER,
    FAILURE_SERIALIZATION,
    FAILURE_DEADLOCK,
};

struct job {
    uint32_t type;       // index into the catalog
    uint32_t origin;     // the arrivals' own
    void *transaction;   // the workload's own inputs and outputs
    uint32_t connection; // the one that took it last, counted from 0 within the pool
    uint32_t endpoint;
    bool is_on_replica;
    bool was_diverted; // from a replica that was down
    uint64_t retries;
    int64_t due_ns;      // where its latency starts
    int64_t deadline_ns; // of an attempt, on the monotonic clock; for work known to be short
    int64_t began_ns;    // when it first had a connection
    // The loop's lag stays 0 here: it is whatever the other parts leave of the latency.
    int64_t parts_ns[LATENCY_PARTS];
    enum job_failure failure; // once it has failed
    bool was_abandoned;       // the drain limit came while its commit awaited the answer

    // The pool's own, during an attempt.
    struct connection *holder;
    int64_t asleep_ns; // leaves out pauses of the loop

    // The queue's own.
    bool is_open;
    bool was_parked;
    int64_t put_back_ns;
    struct job *next;
};

// For a workload's `attempt`: pauses the job. That counts neither as the database's time nor as a
// wait for it. False if the fiber was cancelled first.
bool job_sleep(struct job *job, int64_t sleep_ns);

static inline bool attempt_completed(enum attempt_outcome outcome)
{
    return outcome == ATTEMPT_COMMITTED || outcome == ATTEMPT_ROLLED_BACK;
}
