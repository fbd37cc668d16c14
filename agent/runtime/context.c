// ucontext is used only to create a fiber and to enter it for the first time. Every later switch
// uses _setjmp and _longjmp, because swapcontext makes a system call to save the signal mask, which
// never changes here. _FORTIFY_SOURCE is turned off because its longjmp refuses to jump to another
// stack.
#undef _FORTIFY_SOURCE

#include "agent/runtime/context.h"

#include "agent/runtime/sanitizers.h"
#include "common/base/memory.h"

#include <stdlib.h>
#include <ucontext.h>

#if WITH_ASAN
#include <sanitizer/asan_interface.h>
#elif WITH_TSAN
#include <sanitizer/tsan_interface.h>
#endif

static _Thread_local struct context thread_context;
static _Thread_local struct context *resumed;
static _Thread_local struct context *left; // the context that the latest switch left

// Tells the sanitizer that we are about to switch stacks. `from` is NULL if that context will never
// be resumed.
static void announce_switch(struct context *from, const struct context *to)
{
#if WITH_ASAN
    __sanitizer_start_switch_fiber(from ? &from->sanitizer_state : NULL, to->stack,
                                   to->stack_bytes);
#elif WITH_TSAN
    if (from)
        from->sanitizer_state = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->sanitizer_state, 0);
#else
    (void)from;
    (void)to;
#endif
}

static void confirm_switch(const struct context *arrived, struct context *from)
{
#if WITH_ASAN
    __sanitizer_finish_switch_fiber(arrived->sanitizer_state, (const void **)&from->stack,
                                    &from->stack_bytes);
#else
    (void)arrived;
    (void)from;
#endif
}

static void forget_earlier_use(struct context *context)
{
#if WITH_ASAN
    __asan_unpoison_memory_region(context->stack, context->stack_bytes);
#elif WITH_TSAN
    if (context->sanitizer_state)
        __tsan_destroy_fiber(context->sanitizer_state);
#endif
    context->sanitizer_state = NULL;
}

static void enter(void);

static _Noreturn void resume(struct context *to)
{
    static _Thread_local ucontext_t machine;
    if (to->deepest_frame)
        _longjmp(to->registers, 1);
    getcontext(&machine);
    machine.uc_stack = (stack_t){.ss_sp = to->stack, .ss_size = to->stack_bytes};
    makecontext(&machine, enter, 0);
    setcontext(&machine);
    abort();
}

static void enter(void)
{
    struct context *context = resumed;
    confirm_switch(context, left);
    context->run();
    left = context;
    resumed = &thread_context;
    announce_switch(NULL, &thread_context);
    resume(resumed);
}

void context_prepare(struct context *context, char *stack, size_t stack_bytes, void (*run)(void))
{
    context->deepest_frame = NULL;
    context->run = run;
    context->stack = stack;
    context->stack_bytes = stack_bytes;
    forget_earlier_use(context);
#if WITH_TSAN
    context->sanitizer_state = __tsan_create_fiber(0);
#endif
}

void context_switch(struct context *from, struct context *to)
{
    left = from ? from : &thread_context;
    resumed = to ? to : &thread_context;
    left->deepest_frame = __builtin_frame_address(0);
    if (_setjmp(left->registers) == 0) {
        announce_switch(left, resumed);
        resume(resumed);
    }
    confirm_switch(resumed, left);
}

// Only the two ends of the used stack are prefetched. In a connection's fiber, the space between
// them mostly holds a large error struct, which is seldom used.
void context_prefetch(const struct context *context)
{
    enum {
        DEEPEST_FRAMES_BYTES = 1024,
        FIRST_FRAMES_BYTES = 256,
    };
    if (!context->deepest_frame)
        return;
    for (size_t offset = 0; offset < DEEPEST_FRAMES_BYTES; offset += CACHE_LINE_BYTES)
        __builtin_prefetch(context->deepest_frame + offset);
    for (size_t offset = 1; offset < FIRST_FRAMES_BYTES; offset += CACHE_LINE_BYTES)
        __builtin_prefetch(context->stack + context->stack_bytes - offset);
}

void context_fini(struct context *context)
{
    forget_earlier_use(context);
}
