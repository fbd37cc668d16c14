// Private to the runtime: switching between the calling thread's own stack and those of fibers, and
// telling the sanitizers about it.
#pragma once

#include <setjmp.h>
#include <stddef.h>

// Starts zeroed and must stay in place.
struct context {
    void (*run)(void);
    char *stack;
    size_t stack_bytes;
    void *sanitizer_state;
    char *deepest_frame; // when it was last left; NULL until it has been entered
    jmp_buf registers;
};

// Makes the next switch to it start `run`. It may be used again once `run` has returned.
void context_prepare(struct context *context, char *stack, size_t stack_bytes, void (*run)(void));
// NULL is the thread's own context, which also continues when a `run` returns.
void context_switch(struct context *from, struct context *to);
// Hints that the context is about to be resumed.
void context_prefetch(const struct context *context);
// Before its stack is unmapped.
void context_fini(struct context *context);
