// A precise timer without a stack. It belongs to the loop on which it is set.
//
// Setting and clearing cost a heap operation. A loop keeps one timerfd, and makes a system call for
// it only before it waits, and only if the earliest alarm has rung or has moved closer.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NO_DEADLINE INT64_MAX

// Start as {.ring = function, .context = pointer}. It must stay in place while it is set.
struct alarm {
    // Runs outside any fiber, never early, and must not wait. The alarm is clear by then.
    void (*ring)(void *context);
    void *context;
    size_t position; // private; 0 while clear
};

// Sets or moves the alarm, on the monotonic clock. A time in the past rings on the loop's next
// turn; NO_DEADLINE clears it.
void alarm_set(struct alarm *alarm, int64_t due_ns);
// Fine on a clear alarm.
void alarm_clear(struct alarm *alarm);
