#include "common/base/memory.h"

#include "common/base/exit_status.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ARENA_BLOCK_BYTES = 4000
};

struct arena_block {
    struct arena_block *older;
    size_t capacity_bytes;
    size_t used_bytes;
    alignas(max_align_t) char bytes[];
};

__attribute__((noreturn)) static void out_of_memory(void)
{
    fputs("orderstorm: out of memory; use a larger machine, or more agents\n", stderr);
    _exit(STATUS_FAILED);
}

// Returns count x size, checked for overflow. It is at least 1, so that NULL from the allocator
// always means failure.
static size_t total_bytes(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        out_of_memory();
    return bytes ? bytes : 1;
}

void *memory_check(void *block)
{
    if (!block)
        out_of_memory();
    return block;
}

void *memory_new(size_t count, size_t size)
{
    return memory_check(calloc(1, total_bytes(count, size)));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return memory_check(realloc(block, total_bytes(count, size)));
}

void *memory_map(size_t bytes)
{
    void *block = mmap(NULL, total_bytes(1, bytes), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (block == MAP_FAILED)
        out_of_memory();
    madvise(block, bytes, MADV_NOHUGEPAGE);
    return block;
}

void memory_unmap(void *block, size_t bytes)
{
    if (block)
        munmap(block, total_bytes(1, bytes));
}

void memory_release_zeros(void *zeros, size_t bytes)
{
    size_t page = (size_t)getpagesize();
    size_t lead = -(uintptr_t)zeros % page;
    if (bytes > lead)
        madvise((char *)zeros + lead, (bytes - lead) / page * page, MADV_DONTNEED);
}

void *arena_new(struct arena *arena, size_t count, size_t size)
{
    size_t units = (total_bytes(count, size) - 1) / alignof(max_align_t) + 1;
    size_t bytes = total_bytes(units, alignof(max_align_t));
    struct arena_block *block = arena->newest;
    if (!block || block->capacity_bytes - block->used_bytes < bytes) {
        size_t capacity_bytes = bytes > ARENA_BLOCK_BYTES ? bytes : ARENA_BLOCK_BYTES;
        block = memory_new(1, sizeof *block + capacity_bytes);
        block->older = arena->newest;
        block->capacity_bytes = capacity_bytes;
        arena->newest = block;
    }
    block->used_bytes += bytes;
    return block->bytes + block->used_bytes - bytes;
}

void *arena_copy(struct arena *arena, const void *from, size_t bytes)
{
    void *copy = arena_new(arena, 1, bytes);
    return bytes > 0 ? memcpy(copy, from, bytes) : copy; // `from` may be NULL if it is empty
}

char *arena_text(struct arena *arena, const char *text)
{
    size_t bytes = strlen(text) + 1;
    return memcpy(arena_new(arena, bytes, 1), text, bytes);
}

void arena_clear(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
