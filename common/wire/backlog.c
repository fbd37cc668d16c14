#include "common/wire/backlog.h"

#include "common/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    BATCH_BYTES = 256 << 10, // small enough to cross a slow link well within the timeout
    ITEM_OVERHEAD_BYTES = 5,
};

void backlog_fini(struct backlog *backlog)
{
    for (size_t i = 0; i < backlog->count; i++)
        free(backlog->items[i].data);
    free(backlog->items);
    *backlog = (struct backlog){0};
}

ProtobufCBinaryData backlog_pack(const ProtobufCMessage *message)
{
    uint8_t *data = memory_resize(NULL, protobuf_c_message_get_packed_size(message) + 1, 1);
    return (ProtobufCBinaryData){.len = protobuf_c_message_pack(message, data), .data = data};
}

void backlog_add(struct backlog *backlog, ProtobufCBinaryData item)
{
    if (backlog->count == backlog->capacity) {
        backlog->capacity = 2 * backlog->capacity + 4;
        backlog->items = memory_resize(backlog->items, backlog->capacity, sizeof item);
    }
    backlog->items[backlog->count++] = item;
}

Pb__Batch backlog_batch(const struct backlog *backlog)
{
    Pb__Batch batch = PB__BATCH__INIT;
    batch.received = backlog->received;
    batch.first = backlog->acknowledged;
    batch.items = backlog->items;
    for (size_t bytes = 0; batch.n_items < backlog->count; batch.n_items++) {
        bytes += backlog->items[batch.n_items].len + ITEM_OVERHEAD_BYTES;
        if (bytes > BATCH_BYTES && batch.n_items > 0)
            break;
    }
    return batch;
}

bool backlog_acknowledge(struct backlog *backlog, const Pb__Batch *incoming)
{
    if (!incoming || incoming->received > backlog->acknowledged + backlog->count ||
        incoming->first > backlog->received)
        return false;
    if (incoming->received <= backlog->acknowledged)
        return true;

    size_t done = incoming->received - backlog->acknowledged;
    for (size_t i = 0; i < done; i++)
        free(backlog->items[i].data);
    backlog->count -= done;
    backlog->acknowledged += done;
    memmove(backlog->items, backlog->items + done, backlog->count * sizeof *backlog->items);
    return true;
}

const ProtobufCBinaryData *backlog_take(struct backlog *backlog, const Pb__Batch *incoming)
{
    uint64_t index = backlog->received - incoming->first;
    if (index >= incoming->n_items)
        return NULL;
    backlog->received++;
    return &incoming->items[index];
}
