#include "agent/workloads/tpcc/timer_wheel.h"

#include "common/base/memory.h"

#include <assert.h>

// One revolution of the wheel is longer than 98% of the waits. A terminal that is due in a later
// revolution stays in its slot until then.
enum {
    SLOTS = 1 << 16,
    WORD_BITS = 64,
};

struct timer_wheel {
    struct terminal *terminals;
    int64_t resolution_ns;
    int64_t next_step; // the first tick that has not expired yet
    uint32_t length;
    uint64_t occupied[SLOTS / WORD_BITS];
    uint32_t first[SLOTS]; // each slot's first terminal; valid only if its bit in `occupied` is set
};

struct timer_wheel *timer_wheel_new(struct terminal *terminals, int64_t resolution_ns)
{
    struct timer_wheel *wheel = memory_map(sizeof *wheel);
    wheel->terminals = terminals;
    wheel->resolution_ns = resolution_ns;
    return wheel;
}

void timer_wheel_free(struct timer_wheel *wheel)
{
    memory_unmap(wheel, sizeof *wheel);
}

static void link_into_slot(struct timer_wheel *wheel, int64_t slot, uint32_t index)
{
    uint64_t *word = &wheel->occupied[slot / WORD_BITS];
    uint64_t bit = UINT64_C(1) << (slot % WORD_BITS);
    wheel->terminals[index].next = *word & bit ? wheel->first[slot] : NO_TERMINAL;
    wheel->first[slot] = index;
    *word |= bit;
}

void timer_wheel_add(struct timer_wheel *wheel, uint32_t index)
{
    int64_t step = wheel->terminals[index].due_ns / wheel->resolution_ns;
    assert(step >= wheel->next_step);
    link_into_slot(wheel, step % SLOTS, index);
    wheel->length++;
}

// The wheel must not be empty.
static int64_t next_occupied_step(const struct timer_wheel *wheel)
{
    for (int64_t step = wheel->next_step;; step += WORD_BITS - step % WORD_BITS) {
        uint64_t ahead = wheel->occupied[step % SLOTS / WORD_BITS] >> (step % WORD_BITS);
        if (ahead != 0)
            return step + __builtin_ctzll(ahead);
    }
}

static void expire_step(struct timer_wheel *wheel, int64_t step, struct terminal_list *due)
{
    int64_t slot = step % SLOTS;
    wheel->occupied[slot / WORD_BITS] &= ~(UINT64_C(1) << (slot % WORD_BITS));
    for (uint32_t index = wheel->first[slot], next; index != NO_TERMINAL; index = next) {
        next = wheel->terminals[index].next;
        if (wheel->terminals[index].due_ns > step * wheel->resolution_ns) {
            link_into_slot(wheel, slot, index);
        } else {
            terminal_list_push(due, wheel->terminals, index);
            wheel->length--;
        }
    }
}

void timer_wheel_expire(struct timer_wheel *wheel, int64_t until_ns, struct terminal_list *due)
{
    while (wheel->length > 0) {
        int64_t step = next_occupied_step(wheel);
        if (step * wheel->resolution_ns > until_ns)
            break;
        expire_step(wheel, step, due);
        wheel->next_step = step + 1;
    }
    if (until_ns >= wheel->next_step * wheel->resolution_ns)
        wheel->next_step = until_ns / wheel->resolution_ns + 1;
}

int64_t timer_wheel_next_ns(const struct timer_wheel *wheel)
{
    return wheel->length > 0 ? next_occupied_step(wheel) * wheel->resolution_ns : INT64_MAX;
}
