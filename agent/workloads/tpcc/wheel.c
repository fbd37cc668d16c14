#include "agent/workloads/tpcc/wheel.h"

#include "common/base/memory.h"

#include <assert.h>

// One turn outlasts 98% of the waits. A terminal that is due on a later turn stays in its slot.
enum {
    SLOTS = 1 << 16,
    WORD_BITS = 64,
};

struct wheel {
    struct terminal *terminals;
    int64_t tick_ns;
    int64_t next_tick; // every earlier one has expired
    uint32_t length;
    uint64_t occupied[SLOTS / WORD_BITS];
    uint32_t first[SLOTS]; // valid where occupied
};

struct wheel *wheel_new(struct terminal *terminals, int64_t tick_ns)
{
    struct wheel *wheel = memory_map(sizeof *wheel);
    wheel->terminals = terminals;
    wheel->tick_ns = tick_ns;
    return wheel;
}

void wheel_free(struct wheel *wheel)
{
    memory_unmap(wheel, sizeof *wheel);
}

static void link_into_slot(struct wheel *wheel, int64_t slot, uint32_t index)
{
    uint64_t *word = &wheel->occupied[slot / WORD_BITS];
    uint64_t bit = UINT64_C(1) << (slot % WORD_BITS);
    wheel->terminals[index].next = *word & bit ? wheel->first[slot] : NO_TERMINAL;
    wheel->first[slot] = index;
    *word |= bit;
}

void wheel_add(struct wheel *wheel, uint32_t index)
{
    int64_t tick = wheel->terminals[index].due_ns / wheel->tick_ns;
    assert(tick >= wheel->next_tick);
    link_into_slot(wheel, tick % SLOTS, index);
    wheel->length++;
}

// The wheel must not be empty.
static int64_t next_occupied_tick(const struct wheel *wheel)
{
    for (int64_t tick = wheel->next_tick;; tick += WORD_BITS - tick % WORD_BITS) {
        uint64_t ahead = wheel->occupied[tick % SLOTS / WORD_BITS] >> (tick % WORD_BITS);
        if (ahead != 0)
            return tick + __builtin_ctzll(ahead);
    }
}

static void expire_tick(struct wheel *wheel, int64_t tick, struct terminal_list *due)
{
    int64_t slot = tick % SLOTS;
    wheel->occupied[slot / WORD_BITS] &= ~(UINT64_C(1) << (slot % WORD_BITS));
    for (uint32_t index = wheel->first[slot], next; index != NO_TERMINAL; index = next) {
        next = wheel->terminals[index].next;
        if (wheel->terminals[index].due_ns > tick * wheel->tick_ns) {
            link_into_slot(wheel, slot, index);
        } else {
            terminal_list_push(due, wheel->terminals, index);
            wheel->length--;
        }
    }
}

void wheel_expire(struct wheel *wheel, int64_t until_ns, struct terminal_list *due)
{
    while (wheel->length > 0) {
        int64_t tick = next_occupied_tick(wheel);
        if (tick * wheel->tick_ns > until_ns)
            break;
        expire_tick(wheel, tick, due);
        wheel->next_tick = tick + 1;
    }
    if (until_ns >= wheel->next_tick * wheel->tick_ns)
        wheel->next_tick = until_ns / wheel->tick_ns + 1;
}

int64_t wheel_next_ns(const struct wheel *wheel)
{
    return wheel->length > 0 ? next_occupied_tick(wheel) * wheel->tick_ns : INT64_MAX;
}
