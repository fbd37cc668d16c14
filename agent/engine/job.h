// A transaction from the moment that it first gets a connection until it ends. Its schedule owns
// it. Times count from the start of the run.
#pragma once

#include "agent/workloads/tpcc/transactions/transaction.h"

enum job_ending {
    JOB_COMMITTED,
    JOB_ROLLED_BACK,
    JOB_FAILED,
    JOB_UNKNOWN,
};

struct job {
    uint32_t terminal; // NO_TERMINAL for a Delivery, whose terminal has moved on
    uint32_t endpoint;
    uint64_t retries;
    int64_t due_ns; // where its latency starts
    // Whatever these three leave of the latency was spent waiting for the loop.
    int64_t connection_wait_ns;
    int64_t retry_ns;
    int64_t database_ns;

    // The schedule's own.
    bool is_open;
    int64_t put_back_ns;
    struct job *next;

    struct transaction transaction;
};
