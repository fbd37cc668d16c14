#include "agent/engine/due_times.h"

#include "common/base/clock.h"
#include "common/base/memory.h"

#include <sys/param.h>

enum {
    ENTRIES_PER_REPORT = 16384
};

struct due_times {
    struct outbox *outbox;
    Pb__DueTimes message;
    uint64_t fields[ENTRIES_PER_REPORT * DUE_FIELDS];
};

struct due_times *due_times_new(struct outbox *outbox)
{
    struct due_times *times = memory_new(1, sizeof *times);
    times->outbox = outbox;
    pb__due_times__init(&times->message);
    times->message.fields = times->fields;
    return times;
}

void due_times_send(struct due_times *times)
{
    if (times->message.n_fields > 0)
        outbox_post_unless_behind(times->outbox, REPORT(DUE_TIMES, due_times, &times->message),
                                  "the events' figures lack transactions, because the controller "
                                  "cannot take them as fast as they come; lower the load, or use a "
                                  "faster link");
    times->message.n_fields = 0;
}

void due_times_add(struct due_times *times, uint32_t second, uint32_t type, enum due_fate fate,
                   uint64_t count, int64_t ended_ns, int64_t age_ns)
{
    if (times->message.n_fields == ARRAY_LENGTH(times->fields))
        due_times_send(times);
    times->message.second = second;
    uint64_t *entry = times->fields + times->message.n_fields;
    times->message.n_fields += DUE_FIELDS;
    entry[DUE_TYPE_AND_FATE] = (uint64_t)type * DUE_FATES + fate;
    entry[DUE_COUNT] = count;
    entry[DUE_ENDED_US] = (uint64_t)MAX(ended_ns, 0) / NS_PER_US;
    entry[DUE_AGE_US] = (uint64_t)MAX(age_ns, 0) / NS_PER_US;
}
