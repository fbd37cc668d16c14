// Private to the database layer: a 64-bit hash of texts.
#pragma once

#include "common/base/random.h"

// Continues `hash`, which starts as 0. The text's end counts too.
static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    do
        hash = random_mix(hash + (uint8_t)*text + 1);
    while (*text++);
    return hash;
}
