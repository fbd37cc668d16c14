// Private to the database layer: decides which steps of libpq's login may run on the event loop. A
// step (one call of PQconnectPoll) may resolve a name, read a file or derive a key, and such a step
// must run on another thread so that it does not hold up other clients. Most steps do none of that,
// and for them the handover costs more than the step. So a step runs on the loop if it was quick in
// the previous login and cannot contact another machine.
//
// A step is identified by the connection status in which it begins; the first is CONNECTION_NEEDED.
// A set of steps is a bit mask with one bit for each status.
#pragma once

#include "common/base/clock.h"

#include <libpq-fe.h>

#define LONGEST_QUICK_STEP_NS (500 * NS_PER_US)

static inline uint32_t step_bit(ConnStatusType status)
{
    return UINT32_C(1) << status % 32;
}

// Returns the steps that may contact another machine, such as a name server. `options` are the
// connection's options after libpq has filled in its defaults.
uint32_t steps_that_may_ask_other_machines(const PQconninfoOption *options);
