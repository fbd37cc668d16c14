// The threads of a run on this agent, which all its groups share, and the clock that they follow.
// Only the link thread calls these functions.
#pragma once

#include "agent/runtime/loop.h"
#include "agent/runtime/run_clock.h"
#include "common/base/bounds.h"

// Initialise it with {0}.
struct run_threads {
    struct run_clock clock;
    struct loop *leader; // audits the run and merges the workers' seconds; it runs no transactions
    struct loop *workers[MAX_LOOPS];
};

// Each of these returns a thread's loop, and starts the thread on first use. They return NULL if it
// cannot be started.
struct loop *run_threads_leader(struct run_threads *threads, struct error *error);
struct loop *run_threads_worker(struct run_threads *threads, uint32_t index, struct error *error);
// Stops the threads, once no group uses them. The struct can then be used for another run.
void run_threads_stop(struct run_threads *threads);
