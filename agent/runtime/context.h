// Private to the runtime: switching between the calling thread's own stack and those of fibers, and
// telling the sanitizers about it.
#pragma once

#include <setjmp.h>
#include <stddef.h>

// A fiber's saved execution state. It must start zeroed, and must not be moved.
struct context {
    void (*run)(void);
    char *stack;
    size_t stack_bytes;
    void *sanitizer_state;
    char *deepest_frame; // the top frame when it was last switched away from; NULL until it has run
    jmp_buf registers;
};

// Sets the context up so that the next switch to it calls `run` on `stack`. A context may be
// prepared again once `run` has returned.
void context_prepare(struct context *context, char *stack, size_t stack_bytes, void (*run)(void));
// Saves the running state in `from` and resumes `to`. NULL stands for the thread's own context,
// which is also resumed when a fiber's `run` returns.
void context_switch(struct context *from, struct context *to);
// Prefetches the context's stack frames into the processor's cache, just before it is resumed.
void context_prefetch(const struct context *context);
// Releases the sanitizers' state for the context. Call it before its stack is unmapped.
void context_fini(struct context *context);
