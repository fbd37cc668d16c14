// Collects the times at which a loop's transactions were due, and sends them to the controller,
// which sorts them into before, during and after an event. See DueTimes in run.proto. It belongs to
// the loop.
#pragma once

#include "agent/engine/outbox.h"
#include "common/measure/due_times.h"

struct due_times *due_times_new(struct outbox *outbox); // release it with free
// Adds `count` transactions that ended `ended_ns` after the start of `second`, and had been due
// `age_ns` before that.
void due_times_add(struct due_times *times, uint32_t second, uint32_t type, enum due_fate fate,
                   uint64_t count, int64_t ended_ns, int64_t age_ns);
// Sends what was collected. Call it at the end of each second, before the second's interval is
// sent.
void due_times_send(struct due_times *times);
