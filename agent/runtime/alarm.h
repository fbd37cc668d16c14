// A precise timer that calls a function, and so needs no fiber. It belongs to the loop on which it
// is set.
//
// Setting or clearing one costs an operation on a binary heap. Each loop has a single timerfd. It
// makes a system call to rearm that only just before it waits, and only if the earliest alarm has
// rung or has become earlier.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NO_DEADLINE INT64_MAX

// To initialise it, set `ring` and `context` and leave the rest zero. It must not be moved or freed
// while it is set.
struct alarm {
    // Called when the alarm is due, never earlier. It runs outside any fiber and must not wait. The
    // alarm has been cleared by then.
    void (*ring)(void *context);
    void *context;
    size_t position; // private: its place in the heap, or 0 while it is not set
};

// Sets or moves the alarm, on the monotonic clock. A time in the past rings on the loop's next
// turn; NO_DEADLINE clears it.
void alarm_set(struct alarm *alarm, int64_t due_ns);
// Cancels the alarm. It does nothing if the alarm is not set.
void alarm_clear(struct alarm *alarm);
