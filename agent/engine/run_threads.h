// The threads of an agent's run, which its groups share, and the clock that they follow.
// The link thread calls these.
#pragma once

#include "agent/runtime/loop.h"
#include "agent/runtime/run_clock.h"
#include "common/base/bounds.h"

// Starts as {0}.
struct run_threads {
    struct run_clock clock;
    struct loop *leader; // carries no load
    struct loop *workers[MAX_LOOPS];
};

// Each starts the thread when it is first asked for. NULL if it cannot be had.
struct loop *run_threads_leader(struct run_threads *threads, struct error *error);
struct loop *run_threads_worker(struct run_threads *threads, uint32_t index, struct error *error);
// Call when no group uses them any more. It leaves the struct as it began.
void run_threads_stop(struct run_threads *threads);
