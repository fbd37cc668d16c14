// Private to the database layer: which steps of a login may run on the loop. A step of libpq can
// look up a name, read a file or compute a key, and none of that may hold up other clients. Most do
// none of it, and then handing them to a thread costs more than they do. So a step stays on the
// loop if it was quick in the last login, and cannot ask another machine.
//
// A step is known by the status in which it begins; the first is CONNECTION_NEEDED. A set of steps
// has a bit for each status.
#pragma once

#include "common/base/clock.h"

#include <libpq-fe.h>

#define LONGEST_QUICK_STEP_NS (500 * NS_PER_US)

static inline uint32_t step_bit(ConnStatusType status)
{
    return UINT32_C(1) << status % 32;
}

// `options` are those that libpq completed.
uint32_t steps_that_may_ask_other_machines(const PQconninfoOption *options);
