// One loop's part of a run, on a thread of its own: it opens its pools, runs them from the start to
// the end of the drain, and hands over each second. One other thread calls these functions.
#pragma once

#include "agent/engine/loop_merger.h"
#include "agent/engine/workload.h"

// Both run on the loop's thread, and must not wait.
struct run_loop_hooks {
    // Called once; `error` is NULL when every connection is open.
    void (*opened)(void *context, const struct error *error, bool shares_database_host);
    // Takes over `second`. By the last one, the loop's connections are closed.
    void (*second_ended)(void *context, struct loop_second *second);
    void *context;
};

struct run_loop;

// NULL when no thread can be had.
struct run_loop *run_loop_new(const struct agent_run *run, uint32_t index,
                              struct run_loop_hooks hooks, struct error *error);
// Abandons whatever is under way and joins the thread. NULL is fine.
void run_loop_free(struct run_loop *run_loop);

// Call once, after the loop has opened.
void run_loop_start(struct run_loop *run_loop, int64_t start_clock_ns);
// Call after run_loop_start.
void run_loop_stop(struct run_loop *run_loop, int64_t at_ns);
