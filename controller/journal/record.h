// What a journal's records must satisfy before anything is derived from them.
#pragma once

#include "common/base/bounds.h"
#include "journal.pb-c.h"

#include <stdbool.h>

// The position in a sequence of records. Starts as {0}.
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

// Advances and returns NULL if the record may come next; otherwise says what is wrong with it.
// An accepted Header has a workload within common/base/bounds.h and a share for each agent; agent
// numbers, times and histograms of later records are in range.
const char *record_check(struct record_order *order, const Pb__Record *record);
// Advances past a record that is known to be right.
void record_advance(struct record_order *order, const Pb__Record *record);

// A pointer to a record that lasts to the end of the block: RECORD(END, end, &end).
#define RECORD(kind, field, value)                                   \
    (&(Pb__Record){PROTOBUF_C_MESSAGE_INIT(&pb__record__descriptor), \
                   .kind_case = PB__RECORD__KIND_##kind, .field = (value)})
