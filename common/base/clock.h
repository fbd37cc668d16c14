// Time in nanoseconds. Deadlines and latencies use the monotonic clock; wall time only labels.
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
// Blocks the thread: not for fibers.
void clock_sleep_until(int64_t deadline_ns);

// A shift of the monotonic clock changes by at most one part in this many. That is the precision of
// our histograms, and twice the fastest rate at which NTP slews a clock.
enum {
    CLOCK_SLEW_RATIO = 1000
};

struct clock_slew {
    int64_t shift_ns;
    int64_t moved_until_ns; // on the unshifted clock
};

// Moves the shift toward `wanted_ns` as far as the time since the last call allows, and returns it.
// The sum of `now_ns` and the shift never decreases.
int64_t clock_slew_toward(struct clock_slew *slew, int64_t wanted_ns, int64_t now_ns);
// From now on, this thread's clock_now_ns slews toward that shift, which must outlive the thread.
// Its readings then compare only with those of threads that follow the same shift, and are no
// deadlines for clock_sleep_until.
void clock_follow(const _Atomic int64_t *wanted_shift_ns);
// For a time that is shared with threads which may follow another shift, or none.
int64_t clock_unshifted_ns(void);
