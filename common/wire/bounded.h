// A deadline for nng calls that have none. Closing can block forever in nng 1.5.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BOUNDED_TIMED_OUT = -1
};

// Calls `call` with a copy of `argument`, on another thread, and returns its result. At the
// deadline, or once `cancel_fd` (-1 for none) is readable, it leaves the call to itself.
int bounded_call(int (*call)(void *argument), const void *argument, size_t argument_bytes,
                 int64_t deadline_ns, int cancel_fd);
