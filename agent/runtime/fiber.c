#include "agent/runtime/fiber.h"

#include "agent/runtime/context.h"
#include "agent/runtime/stack.h"
#include "agent/runtime/turn.h"
#include "common/base/clock.h"
#include "common/base/memory.h"

#include <assert.h>

enum {
    // With fewer fibers than this, their stacks and data stay in the processor's caches.
    LEAST_FIBERS_TO_PRELOAD = 32
};

enum fiber_state {
    FIBER_IDLE, // it has ended, and is kept in the pool for reuse
    FIBER_READY,
    FIBER_RUNNING,
    FIBER_WAITING,
};

struct named_block {
    const void *start;
    size_t bytes;
};

// This struct is stored at the top of the fiber's own stack, so a fiber that uses little stack
// touches only one page.
struct fiber {
    struct fiber *next; // the next fiber in `queue`, or in the pool of idle fibers
    struct fiber *previous;
    struct wait_queue *queue;
    enum fiber_state state;
    enum wait_status wake_status;
    bool cancelled;
    struct stack stack;
    struct alarm deadline;
    void (*run)(void *context);
    void *run_context;
    struct fiber_group *group;
    struct fiber *older; // links the list of all the fibers that this thread has created
    size_t block_count;
    struct named_block blocks[12];
    struct context context;
} __attribute__((aligned(64)));

static _Thread_local struct {
    struct fiber *current;
    struct wait_queue ready;
    // The last fiber to run in this round; NULL once it has started its turn.
    const struct fiber *last_of_round;
    struct fiber *pool;
    struct fiber *newest;
    size_t live_count;
    struct {
        void (*run)(void *context); // set by fiber_call_on_thread_stack, and otherwise NULL
        void *context;
    } deep_call;
    bool on_loop;
    bool all_cancelled;
} fibers;

static void enqueue(struct wait_queue *queue, struct fiber *fiber)
{
    fiber->queue = queue;
    fiber->next = NULL;
    fiber->previous = queue->last;
    *(queue->last ? &queue->last->next : &queue->first) = fiber;
    queue->last = fiber;
}

// The new first fiber's `previous` pointer is left stale. Clearing it would touch that fiber's
// stack, which is probably not in the cache.
static void dequeue(struct fiber *fiber)
{
    struct wait_queue *queue = fiber->queue;
    if (!queue)
        return;
    struct fiber *previous = queue->first == fiber ? NULL : fiber->previous;
    *(previous ? &previous->next : &queue->first) = fiber->next;
    if (!fiber->next)
        queue->last = previous;
    else if (previous)
        fiber->next->previous = previous;
    fiber->queue = NULL;
}

static void make_ready(struct fiber *fiber)
{
    fiber->state = FIBER_READY;
    enqueue(&fibers.ready, fiber);
}

static void wake(struct fiber *fiber, enum wait_status status)
{
    dequeue(fiber);
    alarm_clear(&fiber->deadline);
    fiber->wake_status = status;
    make_ready(fiber);
}

static void on_deadline(void *context)
{
    wake(context, WAIT_TIMED_OUT);
}

static void run_current(void)
{
    struct fiber *fiber = fibers.current;
    fiber->run(fiber->run_context);
    if (fiber->group && --fiber->group->running == 0)
        wait_queue_wake_all(&fiber->group->joiners);
    fiber->group = NULL;
    fiber->state = FIBER_IDLE;
    fiber->next = fibers.pool;
    fibers.pool = fiber;
    fibers.live_count--;
}

static struct fiber *take_idle_fiber(void)
{
    struct fiber *fiber = fibers.pool;
    if (fiber) {
        fibers.pool = fiber->next;
        return fiber;
    }
    struct stack stack = stack_new();
    fiber = (struct fiber *)(void *)(stack.lowest + stack.bytes) - 1;
    fiber->stack = stack;
    fiber->deadline = (struct alarm){.ring = on_deadline, .context = fiber};
    fiber->older = fibers.newest;
    fibers.newest = fiber;
    return fiber;
}

struct fiber *fiber_start(void (*run)(void *context), void *context)
{
    assert(fibers.on_loop);
    struct fiber *fiber = take_idle_fiber();
    fiber->run = run;
    fiber->block_count = 0;
    fiber->run_context = context;
    fiber->cancelled = fibers.all_cancelled;
    context_prepare(&fiber->context, fiber->stack.lowest, fiber->stack.bytes - sizeof(*fiber),
                    run_current);
    fibers.live_count++;
    make_ready(fiber);
    return fiber;
}

struct fiber *fiber_current(void)
{
    return fibers.current;
}

size_t fiber_mark_blocks(void)
{
    return fibers.current->block_count;
}

void fiber_forget_blocks(size_t mark)
{
    fibers.current->block_count = mark;
}

void fiber_name_block(const void *start, size_t bytes)
{
    struct fiber *fiber = fibers.current;
    if (fibers.live_count < LEAST_FIBERS_TO_PRELOAD || !start)
        return;
    memory_preload(start, bytes);
    if (fiber->block_count < ARRAY_LENGTH(fiber->blocks))
        fiber->blocks[fiber->block_count++] = (struct named_block){start, bytes};
}

void fiber_cancel(struct fiber *fiber)
{
    fiber->cancelled = true;
    if (fiber->state == FIBER_WAITING)
        wake(fiber, WAIT_CANCELLED);
}

bool fiber_is_cancelled(void)
{
    return fibers.current && fibers.current->cancelled;
}

bool fiber_uncancel(void)
{
    bool was_cancelled = fibers.current->cancelled;
    fibers.current->cancelled = false;
    return was_cancelled;
}

// Preloads into the cache the stack and the named blocks of the fiber that is about to run, and the
// struct of the one that runs after it.
static void preload(const struct fiber *fiber, const struct fiber *next)
{
    if (next)
        memory_preload(next, sizeof *next);
    context_prefetch(&fiber->context);
    for (size_t i = 0; i < fiber->block_count; i++)
        memory_preload(fiber->blocks[i].start, fiber->blocks[i].bytes);
}

// Ends the current fiber's turn, and returns the context of the next ready fiber, or NULL if this
// round is over. So a fiber that waits switches directly to the next one, without going through the
// loop.
static struct context *take_turn(void)
{
    if (fibers.current)
        stack_check_canary(&fibers.current->stack);
    struct fiber *fiber = fibers.current = fibers.last_of_round ? fibers.ready.first : NULL;
    if (!fiber)
        return NULL;
    if (fiber == fibers.last_of_round)
        fibers.last_of_round = NULL;
    dequeue(fiber);
    if (fibers.live_count >= LEAST_FIBERS_TO_PRELOAD)
        preload(fiber, fibers.ready.first);
    fiber->state = FIBER_RUNNING;
    return &fiber->context;
}

enum wait_status fiber_yield(void)
{
    struct fiber *fiber = fibers.current;
    assert(fiber);
    make_ready(fiber);
    context_switch(&fiber->context, take_turn());
    return fiber->cancelled ? WAIT_CANCELLED : WAIT_OK;
}

void fiber_call_on_thread_stack(void (*run)(void *context), void *context)
{
    fibers.deep_call.run = run;
    fibers.deep_call.context = context;
    context_switch(&fibers.current->context, NULL);
}

// Suspends the current fiber until it is woken or cancelled, or until the deadline. It waits in
// `queue`, unless that is NULL.
static enum wait_status park(struct wait_queue *queue, int64_t deadline_ns)
{
    struct fiber *fiber = fibers.current;
    assert(fiber);
    if (fiber->cancelled)
        return WAIT_CANCELLED;
    fiber->state = FIBER_WAITING;
    if (queue)
        enqueue(queue, fiber);
    alarm_set(&fiber->deadline, deadline_ns);
    context_switch(&fiber->context, take_turn());
    return fiber->wake_status;
}

enum wait_status fiber_sleep_until(int64_t due_ns)
{
    return park(NULL, due_ns) == WAIT_CANCELLED ? WAIT_CANCELLED : WAIT_OK;
}

enum wait_status wait_queue_wait(struct wait_queue *queue, int64_t deadline_ns)
{
    return park(queue, deadline_ns);
}

bool wait_queue_wake_one(struct wait_queue *queue)
{
    if (!queue->first)
        return false;
    wake(queue->first, WAIT_OK);
    return true;
}

void wait_queue_wake_all(struct wait_queue *queue)
{
    while (queue->first)
        wake(queue->first, WAIT_OK);
}

struct fiber *fiber_group_start(struct fiber_group *group, void (*run)(void *context),
                                void *context)
{
    struct fiber *fiber = fiber_start(run, context);
    fiber->group = group;
    group->running++;
    return fiber;
}

void fiber_group_cancel(struct fiber_group *group)
{
    for (struct fiber *fiber = fibers.newest; fiber; fiber = fiber->older) {
        if (fiber->group == group)
            fiber_cancel(fiber);
    }
}

enum wait_status fiber_group_join(struct fiber_group *group, int64_t deadline_ns)
{
    enum wait_status status = WAIT_OK;
    while (group->running && status == WAIT_OK)
        status = park(&group->joiners, deadline_ns);
    if (group->running)
        fiber_group_cancel(group);

    bool cancelled = false;
    while (group->running) {
        cancelled |= fiber_uncancel();
        park(&group->joiners, NO_DEADLINE);
    }
    fibers.current->cancelled |= cancelled;
    return status;
}

void fibers_init(void)
{
    stacks_init();
    fibers.on_loop = true;
}

void fibers_fini(void)
{
    for (struct fiber *fiber = fibers.newest; fiber; fiber = fiber->older)
        context_fini(&fiber->context);
    stacks_fini();
    fibers.on_loop = false;
}

static void run_round(void)
{
    fibers.last_of_round = fibers.ready.last;
    for (struct context *next; (next = take_turn());) {
        context_switch(NULL, next);
        while (fibers.deep_call.run) {
            fibers.deep_call.run(fibers.deep_call.context);
            fibers.deep_call.run = NULL;
            context_switch(NULL, &fibers.current->context);
        }
    }
}

bool fibers_run(int64_t until_ns)
{
    do
        run_round();
    while (fibers.ready.first && clock_now_ns() < until_ns);
    return fibers.ready.first != NULL;
}

void fibers_cancel_all(void)
{
    fibers.all_cancelled = true;
    for (struct fiber *fiber = fibers.newest; fiber; fiber = fiber->older)
        fiber_cancel(fiber);
}

bool fibers_are_live(void)
{
    return fibers.live_count > 0;
}
