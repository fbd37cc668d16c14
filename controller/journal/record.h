// What a journal's records must satisfy before anything is derived from them.
#pragma once

#include "common/base/bounds.h"
#include "journal.pb-c.h"

#include <stdbool.h>

// What record_check must remember about the records so far. Initialise it with {0}.
struct record_order {
    bool begun;
    bool ended;
    size_t agent_count;
    size_t type_count;
    uint32_t next_second;
    size_t event_count;
    size_t group_count;
    struct {
        uint32_t type_count;
        uint32_t next_second;
    } groups[MAX_GROUPS];
};

// If the record may come next, this advances `order` and returns NULL. Otherwise it returns a
// phrase that says what is wrong. An accepted Header has a workload within the limits of
// common/base/bounds.h and a share for each agent. In later records, agent numbers, times and
// histograms are in range.
const char *record_check(struct record_order *order, const Pb__Record *record);
// Advances past a record that is known to be right.
void record_advance(struct record_order *order, const Pb__Record *record);

// A pointer to a record that lasts to the end of the block: RECORD(END, end, &end).
#define RECORD(kind, field, value)                                   \
    (&(Pb__Record){PROTOBUF_C_MESSAGE_INIT(&pb__record__descriptor), \
                   .kind_case = PB__RECORD__KIND_##kind, .field = (value)})
