// Helpers for any protobuf-c message.
#pragma once

#include "common/base/memory.h"

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

// An initialised message that lives as long as the arena.
void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *descriptor);
// A deep copy. Release it with message_free.
void *message_clone(const ProtobufCMessage *message);
// Unpacks bytes that this process packed itself, so it cannot fail. Release the result with
// message_free.
void *message_unpack_own(const ProtobufCMessageDescriptor *descriptor, const uint8_t *packed,
                         size_t bytes);
bool message_equals(const ProtobufCMessage *a, const ProtobufCMessage *b);
// Frees a cloned or unpacked message; NULL is fine.
void message_free(void *message);
// Adds each non-repeated uint64 field of `from` to the same field of `to`, which must be a message
// of the same type. It does nothing if `from` is NULL.
void message_add_counters(void *to, const void *from);
