// One event loop's part of a group's run. It opens its pools, runs them from the start to the end
// of the drain, and delivers the measurements of each second. These functions are called by one
// thread, which is not the loop's own.
#pragma once

#include "agent/engine/loop_merger.h"
#include "agent/engine/workload.h"
#include "agent/runtime/loop.h"

struct loop_news {
    // True in one message only: when every connection is open, or one has failed to open.
    bool opened;
    struct error open_error; // the reason, if a connection failed to open
    bool shares_database_host;
    // A finished second, which the listener must free, or NULL. The loop has given up its
    // connections before it delivers the last one.
    struct loop_second *second;
};

// Runs on the loop's thread, and must not wait.
typedef void loop_listener(void *context, const struct loop_news *news);

struct run_loop;

// Other groups may share `thread`, which must outlive the result.
struct run_loop *run_loop_new(const struct agent_run *run, uint32_t index, struct loop *thread,
                              loop_listener *listener, void *listener_context);
// Abandons whatever is under way and blocks until that has ended. NULL is fine.
void run_loop_free(struct run_loop *run_loop);

// Call this once, after the loop has reported that its connections are open. From then on the
// loop's clock is adjusted by `*clock_shift_ns`, to follow the controller's; see clock_follow.
void run_loop_start(struct run_loop *run_loop, int64_t start_clock_ns,
                    const _Atomic int64_t *clock_shift_ns);
// Ends the load early, at `at_ns` after the start. Call it only after run_loop_start.
void run_loop_stop(struct run_loop *run_loop, int64_t at_ns);
