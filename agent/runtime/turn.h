// Private to the runtime: the functions that the event loop calls to drive the alarms and the
// fibers.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ev_loop;

// Returns the libev loop of the calling thread.
struct ev_loop *loop_events(void);

// The caller still owns `timer_fd`, and must wake up when it becomes readable.
void alarms_init(int timer_fd);
void alarms_fini(void);
void alarms_ring(int64_t now_ns);
// Arms the timerfd for the earliest alarm. Returns false if that alarm is already due, in which
// case the loop must not wait.
bool alarms_arm(void);

void fibers_init(void);
void fibers_fini(void);
// Runs the ready fibers, round after round, until none is ready or `until_ns` has come. Returns
// true if some are still ready.
bool fibers_run(int64_t until_ns);
// Cancels every fiber, also those that start later.
void fibers_cancel_all(void);
bool fibers_are_live(void);
