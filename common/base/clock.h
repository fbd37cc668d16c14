// Times are in nanoseconds. Deadlines and latencies use the monotonic clock. The wall clock is used
// only for the dates in a report.
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

int64_t clock_now_ns(void);
int64_t clock_unix_ns(void);
struct timespec clock_timespec(int64_t ns);
double clock_seconds(int64_t ns);
// Blocks the whole thread, so a fiber must not call it.
void clock_sleep_until(int64_t deadline_ns);

// An agent adds a shift to its monotonic clock, to follow the controller's clock. The shift is
// slewed (changed gradually), by at most one part in this many of the time that passes. That is the
// precision of our histograms, and twice the fastest rate at which NTP slews a clock.
enum {
    CLOCK_SLEW_RATIO = 1000
};

struct clock_slew {
    int64_t shift_ns;
    int64_t moved_until_ns; // the unshifted time up to which slewing has been applied
};

// Moves the shift toward `wanted_ns` as far as the time since the last call allows, and returns it.
// The sum of `now_ns` and the shift never decreases.
int64_t clock_slew_toward(struct clock_slew *slew, int64_t wanted_ns, int64_t now_ns);
// Makes this thread's clock_now_ns slew toward `*wanted_shift_ns` from now on. That variable must
// outlive the thread. The thread's readings can then be compared only with those of threads that
// follow the same shift, and must not be passed to clock_sleep_until.
void clock_follow(const _Atomic int64_t *wanted_shift_ns);
// Reads the monotonic clock without any shift. Use it for times that are shared with threads that
// may follow a different shift, or none.
int64_t clock_unshifted_ns(void);
