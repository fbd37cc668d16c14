// Private to the runtime: allocates the stacks of the calling thread's fibers. They are freed only
// by stacks_fini.
//
// Below each stack lies a page that detects an overflow. It is a guard region if the kernel
// supports those (Linux 6.13 and later). Otherwise it is an inaccessible mapping, as long as
// vm.max_map_count allows more mappings, and after that it holds a canary value.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct stack {
    char *lowest;
    size_t bytes;
    bool has_canary;
};

// Sets up the calling thread for fiber stacks, and arranges that a stack overflow on it ends the
// process with a message.
void stacks_init(void);
void stacks_fini(void);

// Returns a zeroed stack. If the address space is exhausted, the process ends.
struct stack stack_new(void);
// Ends the process if the stack's canary was overwritten.
void stack_check_canary(const struct stack *stack);
