// A job is one transaction of the workload, from when it first gets a connection until it ends,
// with all its retries. Its job_queue owns it. Times count from the start of the run.
#pragma once

#include "common/measure/latency_parts.h"

#include <stdbool.h>
#include <stdint.h>

enum attempt_outcome {
    // The first four outcomes end the job.
    ATTEMPT_COMMITTED,
    ATTEMPT_ROLLED_BACK, // the workload rolled it back on purpose
    ATTEMPT_FAILED,      // an error rolled it back, such as a missing row or a statement timeout
    ATTEMPT_UNKNOWN,     // COMMIT was sent, but no answer came, so it may or may not have committed

    ATTEMPT_FATAL,    // it failed and always will, as with a missing table or permission
    ATTEMPT_CONFLICT, // a serialization failure or a deadlock: retry with the same inputs
    ATTEMPT_LOST,     // the connection broke and nothing was changed
    // The server cannot reach the node that holds the rows, and nothing was changed. A workload
    // that sets `has_clients` never returns this.
    ATTEMPT_UNREACHABLE,
    ATTEMPT_DEADLINE, // the deadline passed or the fiber was cancelled; nothing was changed
};

enum job_failure {
    FAILURE_OTHER,
    FAILURE_SERIALIZATION,
    FAILURE_DEADLOCK,
};

struct job {
    uint32_t type;       // the transaction type, as an index into the workload's catalog
    uint32_t origin;     // private to the arrival process, which may note a terminal here
    void *transaction;   // the transaction's inputs and outputs, private to the workload
    uint32_t connection; // the index, within the pool, of the connection that last took the job
    uint32_t endpoint;
    bool is_on_replica;
    bool was_diverted; // it was meant for a replica, which was down, and so ran on the primary
    uint64_t retries;
    // When it was due to start. Latency counts from here, which avoids coordinated omission.
    int64_t due_ns;
    // The current attempt's deadline, on the monotonic clock. Only attempts on a replica have one.
    int64_t deadline_ns;
    int64_t began_ns; // when it first had a connection
    // The latency, split into parts. The part for loop lag stays 0 here, because the recorder
    // computes it as the latency minus all the other parts.
    int64_t parts_ns[LATENCY_PARTS];
    enum job_failure failure; // the kind of failure; valid only once the job has failed
    bool was_abandoned;       // the drain's time limit passed while its COMMIT was unanswered

    // These are private to the pool, and valid during an attempt.
    struct connection *holder;
    // Time spent in job_sleep, without any time for which the whole loop was paused.
    int64_t asleep_ns;

    // These are private to the job queue.
    bool is_open;
    bool was_parked;
    int64_t put_back_ns;
    struct job *next;
};

// Lets a workload's `attempt` sleep, as a script's \sleep does. The sleep counts neither as
// database time nor as time spent waiting for the database. Returns false if the fiber was
// cancelled first.
bool job_sleep(struct job *job, int64_t sleep_ns);

static inline bool attempt_completed(enum attempt_outcome outcome)
{
    return outcome == ATTEMPT_COMMITTED || outcome == ATTEMPT_ROLLED_BACK;
}
