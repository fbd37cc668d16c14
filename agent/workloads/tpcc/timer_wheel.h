// The timer queue of sleeping terminals: a hashed wheel that links them through their own records,
// so adding and expiring take constant time and no memory. One thread at a time.
#pragma once

#include "agent/workloads/tpcc/terminal.h"

struct timer_wheel;

// Borrows `terminals`.
struct timer_wheel *timer_wheel_new(struct terminal *terminals, int64_t resolution_ns);
void timer_wheel_free(struct timer_wheel *wheel);

// The terminal's due time must be a multiple of the resolution, and later than any time given to
// timer_wheel_expire.
void timer_wheel_add(struct timer_wheel *wheel, uint32_t index);
// Appends every terminal that is due at or before `until_ns` to `due`, earliest first.
void timer_wheel_expire(struct timer_wheel *wheel, int64_t until_ns, struct terminal_list *due);
// No terminal is due before this time, though none need be due at it. INT64_MAX when empty.
int64_t timer_wheel_next_ns(const struct timer_wheel *wheel);
