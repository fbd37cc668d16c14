// Fibers are cooperative coroutines with their own stacks: sequential code that can wait without
// blocking its event loop. A fiber stays on the loop that started it, and every function here must
// be called on that loop's thread. A fiber's stack is 64 KiB, of which libpq may need 20 KiB, so
// keep large arrays elsewhere.
//
// Deadlines are absolute times on the monotonic clock. Only the functions that return a wait_status
// let other fibers run, and only fibers may call those.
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

// Makes the fiber's current wait return WAIT_CANCELLED. Every later wait returns that immediately.
void fiber_cancel(struct fiber *fiber);
bool fiber_is_cancelled(void);
// Clears the calling fiber's cancellation, so that it can wait again while it cleans up. Returns
// whether it had been cancelled.
bool fiber_uncancel(void);

// Gives other fibers, alarms and descriptors a turn.
enum wait_status fiber_yield(void);
// Sleeps. Returns WAIT_OK at the due time, or WAIT_CANCELLED.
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

// Calls `run`, which must not wait, on the thread's stack instead of the fiber's. Every stack page
// that a fiber has once touched stays in memory, so this saves memory for calls that need a deep
// stack.
void fiber_call_on_thread_stack(void (*run)(void *context), void *context);

// Cache preloading. With hundreds of fibers, a fiber's data has left the processor's caches by its
// next turn, and one cache miss after another would cost more than its work. So a fiber names the
// blocks of memory that it is using, and their cache misses are taken in parallel: once when it
// names them, and again at the start of each of its turns.
//
// Take a mark, name the blocks, and later pass the mark to fiber_forget_blocks. The blocks are
// really read, so each must have at least one byte and must not be freed before it is forgotten. A
// fiber remembers up to twelve.
size_t fiber_mark_blocks(void);
void fiber_forget_blocks(size_t mark);
void fiber_name_block(const void *start, size_t bytes);
