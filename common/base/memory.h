// Allocation that cannot fail: running out of memory ends the process with a message.
#pragma once

#include <stddef.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

// Checks a block that a library allocated: ends the process if it is NULL, and otherwise returns
// it.
void *memory_check(void *block) __attribute__((returns_nonnull));
// Zeroed. Release with free().
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));
// Like realloc: added elements are not zeroed.
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));

// Zeroed pages that cost memory only once touched, for large sparse structures.
void *memory_map(size_t bytes) __attribute__((returns_nonnull));
void memory_unmap(void *block, size_t bytes);
// Returns the whole pages of a range to the kernel, so that they take no memory until they are
// touched again. The range must hold only zeros, and may be part of any block.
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

// Brings a block of at least one byte into the processor's cache. It really reads the block,
// because some processors ignore a prefetch instruction when the page is not in the TLB, and that
// is the most expensive kind of miss.
static inline void memory_preload(const void *start, size_t bytes)
{
    const volatile char *block = start;
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE_BYTES)
        (void)block[offset];
    (void)block[bytes - 1];
}
