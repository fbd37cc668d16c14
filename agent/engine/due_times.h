// Collects when a loop's transactions were due, and sends that to the controller; see DueTimes in
// run.proto. It belongs to the loop.
#pragma once

#include "agent/engine/outbox.h"
#include "common/measure/due_times.h"

struct due_times *due_times_new(struct outbox *outbox); // release it with free
// `ended_ns` counts from the start of `second`.
void due_times_add(struct due_times *times, uint32_t second, uint32_t type, enum due_fate fate,
                   uint64_t count, int64_t ended_ns, int64_t age_ns);
// Call at the end of each second, before that is handed over.
void due_times_send(struct due_times *times);
