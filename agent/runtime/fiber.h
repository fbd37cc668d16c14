// Straight-line code that waits without blocking its loop. A fiber stays on the loop that started
// it, and everything here is called on that loop's thread. Its stack is 64 KiB, of which libpq may
// need 20: keep large arrays elsewhere.
//
// Deadlines are absolute, on the monotonic clock, and as precise as alarms. Only functions that
// return a wait_status let other fibers run; only fibers may call them.
#pragma once

#include "agent/runtime/alarm.h"

#include <stdbool.h>

enum wait_status {
    WAIT_OK,
    WAIT_TIMED_OUT,
    WAIT_CANCELLED,
};

struct fiber;

// The fiber first runs once the caller waits or returns to the loop. The handle is valid until
// `run` returns. Fibers are pooled: starting one again takes no allocation and no system call.
struct fiber *fiber_start(void (*run)(void *context), void *context);
// NULL outside a fiber.
struct fiber *fiber_current(void);

// Ends the fiber's wait, and every later one at once, with WAIT_CANCELLED.
void fiber_cancel(struct fiber *fiber);
bool fiber_is_cancelled(void);
// Lets the calling fiber wait again, for a bounded clean-up. Returns whether it was cancelled.
bool fiber_uncancel(void);

// Gives other fibers, alarms and descriptors a turn.
enum wait_status fiber_yield(void);
// WAIT_OK at the due time, or WAIT_CANCELLED.
enum wait_status fiber_sleep_until(int64_t due_ns);

// Fibers waiting for something, first come first served. Starts as {0}. A wake with nobody waiting
// is not remembered, so wait in a loop that tests your condition.
struct wait_queue {
    struct fiber *first;
    struct fiber *last;
};

enum wait_status wait_queue_wait(struct wait_queue *queue, int64_t deadline_ns);
// The woken fiber's wait returns WAIT_OK, whatever happens before it runs. False if none waited.
bool wait_queue_wake_one(struct wait_queue *queue);
void wait_queue_wake_all(struct wait_queue *queue);

// Fibers that are cancelled and awaited together. Starts as {0} and must outlive its members.
struct fiber_group {
    size_t running;
    struct wait_queue joiners;
};

struct fiber *fiber_group_start(struct fiber_group *group, void (*run)(void *context),
                                void *context);
void fiber_group_cancel(struct fiber_group *group);
// Returns only when every member has ended. At the deadline, or if the caller is cancelled, it
// cancels them first and says so.
enum wait_status fiber_group_join(struct fiber_group *group, int64_t deadline_ns);

// Makes a call that never waits, on the thread's own stack. A fiber keeps every page of its stack
// that it has once touched, so a deep call is cheaper there.
void fiber_call_on_thread_stack(void (*run)(void *context), void *context);

// With hundreds of fibers, whatever one of them uses has left the processor's caches by its next
// turn, and waiting for one cache miss after another would cost more than its work. So a fiber
// names the blocks of memory that it is working on. They are loaded side by side, now and at the
// start of each of its turns, and must exist until it passes the mark that it took before naming
// them to fiber_forget_blocks. Blocks beyond the twelfth are not loaded again.
size_t fiber_mark_blocks(void);
void fiber_forget_blocks(size_t mark);
void fiber_name_block(const void *start, size_t bytes);
