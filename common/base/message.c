#include "common/base/message.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = arena_new(arena, 1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

static void *allocate(void *unused __attribute__((unused)), size_t bytes)
{
    return memory_resize(NULL, 1, bytes);
}

static void release(void *unused __attribute__((unused)), void *block)
{
    free(block);
}

static uint8_t *pack(const ProtobufCMessage *message, size_t *bytes)
{
    uint8_t *packed = memory_resize(NULL, 1, protobuf_c_message_get_packed_size(message));
    *bytes = protobuf_c_message_pack(message, packed);
    return packed;
}

void *message_unpack_own(const ProtobufCMessageDescriptor *descriptor, const uint8_t *packed,
                         size_t bytes)
{
    ProtobufCAllocator infallible = {.alloc = allocate, .free = release};
    void *message = protobuf_c_message_unpack(descriptor, &infallible, bytes, packed);
    assert(message);
    return message;
}

void *message_clone(const ProtobufCMessage *message)
{
    size_t bytes;
    uint8_t *packed = pack(message, &bytes);
    void *copy = message_unpack_own(message->descriptor, packed, bytes);
    free(packed);
    return copy;
}

bool message_equals(const ProtobufCMessage *a, const ProtobufCMessage *b)
{
    size_t a_bytes, b_bytes;
    uint8_t *packed_a = pack(a, &a_bytes), *packed_b = pack(b, &b_bytes);
    bool equal = a_bytes == b_bytes && memcmp(packed_a, packed_b, a_bytes) == 0;
    free(packed_a);
    free(packed_b);
    return equal;
}

void message_free(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

void message_add_counters(void *to, const void *from)
{
    if (!from)
        return;
    const ProtobufCMessageDescriptor *descriptor = ((const ProtobufCMessage *)from)->descriptor;
    for (unsigned i = 0; i < descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &descriptor->fields[i];
        if (field->type == PROTOBUF_C_TYPE_UINT64 && field->label == PROTOBUF_C_LABEL_NONE)
            *(uint64_t *)((char *)to + field->offset) +=
                *(const uint64_t *)((const char *)from + field->offset);
    }
}
