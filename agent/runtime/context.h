// Private to the runtime: switching between the calling thread's own stack and a fiber's, and
// telling the sanitizers about it. Fibers never switch to each other.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

// Starts zeroed and must stay in place.
struct context {
    void (*run)(void);
    char *stack;
    size_t stack_bytes;
    void *sanitizer_state;
    ucontext_t machine;
};

// Makes the next context_resume start `run`. It may be used again once `run` has returned.
void context_prepare(struct context *context, char *stack, size_t stack_bytes, void (*run)(void));
// Returns when the context suspends itself or its function returns.
void context_resume(struct context *context);
void context_suspend(struct context *context);
// Hints that the context is about to be resumed.
void context_prefetch(const struct context *context);
// Before its stack is unmapped.
void context_fini(struct context *context);
