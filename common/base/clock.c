#include "common/base/clock.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/param.h>

static _Thread_local struct {
    const _Atomic int64_t *wanted_shift_ns; // NULL on a thread whose clock is not shifted
    struct clock_slew slew;
} following;

static int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_slew_toward(struct clock_slew *slew, int64_t wanted_ns, int64_t now_ns)
{
    if (wanted_ns == slew->shift_ns) {
        slew->moved_until_ns = now_ns;
        return wanted_ns;
    }
    int64_t room_ns = (now_ns - slew->moved_until_ns) / CLOCK_SLEW_RATIO;
    slew->moved_until_ns += room_ns * CLOCK_SLEW_RATIO;
    slew->shift_ns = MAX(slew->shift_ns - room_ns, MIN(wanted_ns, slew->shift_ns + room_ns));
    return slew->shift_ns;
}

int64_t clock_unshifted_ns(void)
{
    return read_clock_ns(CLOCK_MONOTONIC);
}

void clock_follow(const _Atomic int64_t *wanted_shift_ns)
{
    following.wanted_shift_ns = wanted_shift_ns;
    following.slew.moved_until_ns = clock_unshifted_ns();
}

int64_t clock_now_ns(void)
{
    int64_t now_ns = clock_unshifted_ns();
    if (!following.wanted_shift_ns)
        return now_ns;
    int64_t wanted_ns = atomic_load_explicit(following.wanted_shift_ns, memory_order_relaxed);
    return now_ns + clock_slew_toward(&following.slew, wanted_ns, now_ns);
}

int64_t clock_unix_ns(void)
{
    return read_clock_ns(CLOCK_REALTIME);
}

struct timespec clock_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}

double clock_seconds(int64_t ns)
{
    return (double)ns / (double)NS_PER_S;
}

void clock_sleep_until(int64_t deadline_ns)
{
    struct timespec deadline = clock_timespec(deadline_ns);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == EINTR) {
    }
}
