// Allocation that cannot fail: running out of memory ends the process with a message.
#pragma once

#include <stddef.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

// For what a library allocated: NULL means that memory ran out.
void *memory_check(void *block) __attribute__((returns_nonnull));
// Zeroed. Release with free().
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));
// Like realloc: added elements are not zeroed.
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));

// Zeroed pages that cost memory only once touched, for large sparse structures.
void *memory_map(size_t bytes) __attribute__((returns_nonnull));
void memory_unmap(void *block, size_t bytes);
// For a part of any block that holds only zeros: its whole pages cost nothing until touched again.
void memory_release_zeros(void *zeros, size_t bytes);

// Many allocations with one lifetime, such as the parts of a message. Starts as {0}.
struct arena {
    struct arena_block *newest;
};

void *arena_new(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *from, size_t bytes);
char *arena_text(struct arena *arena, const char *text) __attribute__((returns_nonnull));
// Frees everything; the arena can be used again.
void arena_clear(struct arena *arena);

enum {
    CACHE_LINE_BYTES = 64
};

// Brings a block of at least one byte into the processor's cache. It reads the block, because some
// processors drop a prefetch instruction whose page is not in the TLB, which is the very case that
// costs most.
static inline void memory_preload(const void *start, size_t bytes)
{
    const volatile char *block = start;
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE_BYTES)
        (void)block[offset];
    (void)block[bytes - 1];
}
