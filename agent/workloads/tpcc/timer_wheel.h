// The timer queue of sleeping terminals. It is a hashed timing wheel that links the terminals
// through their own records, so adding and expiring one take constant time and no extra memory.
// Only one thread at a time may use it.
#pragma once

#include "agent/workloads/tpcc/terminal.h"

struct timer_wheel;

// The array of terminals must outlive the wheel.
struct timer_wheel *timer_wheel_new(struct terminal *terminals, int64_t resolution_ns);
void timer_wheel_free(struct timer_wheel *wheel);

// The terminal's due time must be a multiple of the resolution, and later than any time given to
// timer_wheel_expire.
void timer_wheel_add(struct timer_wheel *wheel, uint32_t index);
// Appends every terminal that is due at or before `until_ns` to `due`, earliest first.
void timer_wheel_expire(struct timer_wheel *wheel, int64_t until_ns, struct terminal_list *due);
// Returns a lower bound on the earliest due time, or INT64_MAX if the wheel is empty. There may be
// no terminal that is due at exactly that time.
int64_t timer_wheel_next_ns(const struct timer_wheel *wheel);
