// One end of a reliable channel. It delivers items exactly once and in order in both directions,
// using sequence numbers and cumulative acknowledgements, even if messages are lost, delayed or
// duplicated. Initialise it with {0}. Only one thread at a time may use it.
#pragma once

#include "link.pb-c.h"

#include <stdbool.h>

struct backlog {
    ProtobufCBinaryData *items; // sent or still to send, and not yet acknowledged
    size_t count;
    size_t capacity;
    // How many items the peer has acknowledged, which is the number of items[0].
    uint64_t acknowledged;
    uint64_t received;
};

void backlog_fini(struct backlog *backlog);

// Serialises a message as an item. The caller owns the item's `data`.
ProtobufCBinaryData backlog_pack(const ProtobufCMessage *message);
// Queues an item for sending, and takes ownership of it. It may be at most MAX_ITEM_BYTES long.
void backlog_add(struct backlog *backlog, ProtobufCBinaryData item);

// Returns the batch to send next. It points into the backlog, so it is valid only until the backlog
// changes.
Pb__Batch backlog_batch(const struct backlog *backlog);
// Frees the items that the incoming batch acknowledges. Returns false if the batch's sequence
// numbers are impossible.
bool backlog_acknowledge(struct backlog *backlog, const Pb__Batch *incoming);
// Returns the next item of the incoming batch that has not been received before, or NULL. Call
// backlog_acknowledge with the batch first.
const ProtobufCBinaryData *backlog_take(struct backlog *backlog, const Pb__Batch *incoming);
