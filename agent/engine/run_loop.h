// One loop's part of a group's run: it opens its pools, runs them from the start to
// the end of the drain, and hands over each second. One other thread calls these functions.
#pragma once

#include "agent/engine/loop_merger.h"
#include "agent/engine/workload.h"
#include "agent/runtime/loop.h"

struct loop_news {
    bool opened;             // said once, when every connection is open or one cannot be
    struct error open_error; // in the second case
    bool shares_database_host;
    struct loop_second *second; // to take over; by the last one, the connections are given up
};

// Runs on the loop's thread, and must not wait.
typedef void loop_listener(void *context, const struct loop_news *news);

struct run_loop;

// Other groups may use the thread too, and it must outlive this.
struct run_loop *run_loop_new(const struct agent_run *run, uint32_t index, struct loop *thread,
                              loop_listener *listener, void *listener_context);
// Abandons whatever is under way and blocks until that has ended. NULL is fine.
void run_loop_free(struct run_loop *run_loop);

// Call once, after the loop has opened. From then on its clock follows the shift: see clock_follow.
void run_loop_start(struct run_loop *run_loop, int64_t start_clock_ns,
                    const _Atomic int64_t *clock_shift_ns);
// Call after run_loop_start.
void run_loop_stop(struct run_loop *run_loop, int64_t at_ns);
