#include "agent/runtime/alarm.h"

#include "agent/runtime/turn.h"
#include "common/base/clock.h"
#include "common/base/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/timerfd.h>

struct alarm_entry {
    int64_t due_ns;
    struct alarm *alarm;
};

static _Thread_local struct {
    struct alarm_entry *heap; // a binary heap whose root is heap[1]
    size_t count;
    size_t capacity;
    int timer_fd;
    int64_t armed_ns;
    bool timer_expired; // the timerfd has expired, and stays readable until it is set again
} alarms;

static void place(size_t position, struct alarm_entry entry)
{
    alarms.heap[position] = entry;
    entry.alarm->position = position;
}

// Puts `entry` into the heap, starting from the empty slot at `position` and sifting up or down as
// needed.
static void sift_into_place(size_t position, struct alarm_entry entry)
{
    const struct alarm_entry *heap = alarms.heap;
    for (; position > 1 && entry.due_ns < heap[position / 2].due_ns; position /= 2)
        place(position, heap[position / 2]);
    for (size_t child = 2 * position; child <= alarms.count; child = 2 * position) {
        if (child < alarms.count && heap[child + 1].due_ns < heap[child].due_ns)
            child++;
        if (entry.due_ns <= heap[child].due_ns)
            break;
        place(position, heap[child]);
        position = child;
    }
    place(position, entry);
}

void alarm_set(struct alarm *alarm, int64_t due_ns)
{
    assert(alarms.heap);
    if (due_ns == NO_DEADLINE) {
        alarm_clear(alarm);
        return;
    }
    if (!alarm->position && alarms.count + 1 == alarms.capacity) {
        alarms.capacity *= 2;
        alarms.heap = memory_resize(alarms.heap, alarms.capacity, sizeof(*alarms.heap));
    }
    sift_into_place(alarm->position ? alarm->position : ++alarms.count,
                    (struct alarm_entry){due_ns, alarm});
}

void alarm_clear(struct alarm *alarm)
{
    size_t position = alarm->position;
    if (!position)
        return;
    assert(alarms.heap);
    alarm->position = 0;
    struct alarm_entry last = alarms.heap[alarms.count--];
    if (last.alarm != alarm)
        sift_into_place(position, last);
}

void alarms_init(int timer_fd)
{
    alarms.capacity = 256;
    alarms.heap = memory_new(alarms.capacity, sizeof(*alarms.heap));
    alarms.timer_fd = timer_fd;
    alarms.armed_ns = NO_DEADLINE;
}

void alarms_fini(void)
{
    free(alarms.heap);
    alarms.heap = NULL;
}

void alarms_ring(int64_t now_ns)
{
    if (alarms.armed_ns <= now_ns) {
        alarms.armed_ns = NO_DEADLINE;
        alarms.timer_expired = true;
    }
    // The number of iterations is limited, so that an alarm that keeps setting itself in the past
    // cannot block the loop.
    for (size_t left = alarms.count; left && alarms.count; left--) {
        struct alarm_entry first = alarms.heap[1];
        if (first.due_ns > now_ns)
            break;
        alarm_clear(first.alarm);
        first.alarm->ring(first.alarm->context);
    }
}

// If the timerfd is already set earlier than necessary, it is left alone. One needless wake-up is
// cheaper than a system call each time a deadline is cleared.
bool alarms_arm(void)
{
    int64_t due_ns = alarms.count ? alarms.heap[1].due_ns : NO_DEADLINE;
    if (due_ns >= alarms.armed_ns && !alarms.timer_expired)
        return true;
    int64_t now_ns = clock_now_ns();
    if (due_ns <= now_ns)
        return false;
    // The timer is set as a relative time, because libfaketime shifts absolute timers even on the
    // monotonic clock.
    struct itimerspec setting = {0};
    if (due_ns != NO_DEADLINE)
        setting.it_value = clock_timespec(due_ns - now_ns);
    timerfd_settime(alarms.timer_fd, 0, &setting, NULL);
    alarms.armed_ns = due_ns;
    alarms.timer_expired = false;
    return true;
}
