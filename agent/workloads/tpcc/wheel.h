// The timer queue of sleeping terminals: a hashed wheel that links them through their own records,
// so adding and expiring take constant time and no memory. One thread at a time.
#pragma once

#include "agent/workloads/tpcc/terminal.h"

struct wheel;

// Borrows `terminals`.
struct wheel *wheel_new(struct terminal *terminals, int64_t tick_ns);
void wheel_free(struct wheel *wheel);

// The terminal's due time must be a multiple of the tick, and later than any time given to
// wheel_expire.
void wheel_add(struct wheel *wheel, uint32_t index);
// Appends every terminal that is due at or before `until_ns` to `due`, earliest first.
void wheel_expire(struct wheel *wheel, int64_t until_ns, struct terminal_list *due);
// No terminal is due before this time, though none need be due at it. INT64_MAX when empty.
int64_t wheel_next_ns(const struct wheel *wheel);
