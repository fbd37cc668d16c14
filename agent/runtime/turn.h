// Private to the runtime: what a loop's thread calls in the other files on each turn.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ev_loop;

// The calling thread's.
struct ev_loop *loop_events(void);

// The caller keeps `timer_fd`, and must wake up when it is readable.
void alarms_init(int timer_fd);
void alarms_fini(void);
void alarms_ring(int64_t now_ns);
// Arms the timer for the earliest alarm. False if that is due already, so the loop must not wait.
bool alarms_arm(void);

void fibers_init(void);
void fibers_fini(void);
// Runs each fiber that is ready, and repeats that until `until_ns`. True if some are still ready.
bool fibers_run(int64_t until_ns);
// Cancels every fiber, also those that start later.
void fibers_cancel_all(void);
bool fibers_are_live(void);
