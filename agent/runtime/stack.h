// Private to the runtime: the calling thread's fiber stacks. They live until stacks_fini.
//
// Below each lies a page that catches an overflow. It is a guard region where the kernel has them
// (Linux 6.13), else an inaccessible mapping while vm.max_map_count allows, else a canary.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct stack {
    char *lowest;
    size_t bytes;
    bool has_canary;
};

// Also arranges that an overflow on this thread ends the process with a message.
void stacks_init(void);
void stacks_fini(void);

// Zeroed. Running out of address space ends the process.
struct stack stack_new(void);
// Ends the process if the stack's canary was overwritten.
void stack_check_canary(const struct stack *stack);
