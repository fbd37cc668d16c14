// Helpers for any protobuf-c message.
#pragma once

#include "common/base/memory.h"

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

// An initialised message that lives as long as the arena.
void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *descriptor);
// A deep copy. Release it with message_free.
void *message_clone(const ProtobufCMessage *message);
// For bytes that this process packed, so it cannot fail. Free it with message_free.
void *message_unpack_own(const ProtobufCMessageDescriptor *descriptor, const uint8_t *packed,
                         size_t bytes);
bool message_equals(const ProtobufCMessage *a, const ProtobufCMessage *b);
// Frees a cloned or unpacked message; NULL is fine.
void message_free(void *message);
// Adds each single uint64 field of `from` to that of `to`, which has the same type. A NULL `from`
// adds nothing.
void message_add_counters(void *to, const void *from);
