// An event loop on a thread of its own. Fibers, alarms and watches belong to one loop and are
// touched only from its thread. Other threads reach it through loop_post and loop_spawn.
#pragma once

#include "common/base/error.h"

#include <stdint.h>

struct loop;

// NULL when the system has no thread or descriptor to spare. `name` shows in top and perf.
struct loop *loop_start(const char *name, struct error *error);
// Starts a loop whose connections another thread may take over while this loop is still running. It
// suits only a loop with few connections.
struct loop *loop_start_sharing(const char *name, struct error *error);
// Runs what was posted, cancels every fiber, waits for them to end, then joins and frees the loop.
// Call it from another thread, when no other thread can post any more. Alarms still set are
// forgotten; watches, and so connections, must be closed by then. NULL is fine.
void loop_stop(struct loop *loop);

// Any thread may call these two; they allocate and lock, so keep them off hot paths. Calls run in
// the order of posting. A posted function runs outside any fiber and must not wait.
void loop_post(struct loop *loop, void (*run)(void *context), void *context);
// As loop_post, but `run` gets a fiber and may wait.
void loop_spawn(struct loop *loop, void (*run)(void *context), void *context);

// Returns the loop that the calling thread runs, or NULL if it runs none.
struct loop *loop_current(void);
// Returns the total wall time that the calling thread's loop has spent working rather than waiting
// for events. The difference between two readings, divided by the time between them, is the loop's
// utilisation.
int64_t loop_busy_ns(void);
