// One end of an exactly-once, ordered stream in each direction, over exchanges that may be lost,
// late or repeated. Starts as {0}. One thread at a time.
#pragma once

#include "link.pb-c.h"

#include <stdbool.h>

struct backlog {
    ProtobufCBinaryData *items; // sent or still to send, and not yet acknowledged
    size_t count;
    size_t capacity;
    uint64_t acknowledged; // the number of items[0]
    uint64_t received;
};

void backlog_fini(struct backlog *backlog);

// The caller frees `data`.
ProtobufCBinaryData backlog_pack(const ProtobufCMessage *message);
// Takes over the item, which holds at most MAX_ITEM_BYTES.
void backlog_add(struct backlog *backlog, ProtobufCBinaryData item);

// What to send next. It points into the backlog until that changes.
Pb__Batch backlog_batch(const struct backlog *backlog);
// Drops what the peer acknowledges. False if no honest peer could have sent this batch.
bool backlog_acknowledge(struct backlog *backlog, const Pb__Batch *incoming);
// The next item of an acknowledged batch that was not taken before, or NULL.
const ProtobufCBinaryData *backlog_take(struct backlog *backlog, const Pb__Batch *incoming);
