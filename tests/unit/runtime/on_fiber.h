// Running test code on a fiber. cmocka's assertions jump, which they cannot do from another thread.
#pragma once

#include "agent/runtime/fiber.h"
#include "agent/runtime/loop.h"
#include "common/base/clock.h"

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) \
    ((condition)          \
         ? (void)0        \
         : (fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition), abort()))

static inline int64_t in_ms(int64_t ms)
{
    return clock_now_ns() + ms * NS_PER_MS;
}

// For waits that are meant to succeed.
static inline int64_t patiently(void)
{
    return in_ms(100000);
}

struct fiber_call {
    void (*run)(void *context);
    void *context;
    sem_t done;
};

static inline void make_fiber_call(void *context)
{
    struct fiber_call *call = context;
    call->run(call->context);
    sem_post(&call->done);
}

// On a loop of its own, which is stopped once `run` has returned.
static inline void run_on_fiber(void (*run)(void *context), void *context)
{
    struct error error;
    struct loop *loop = loop_start("test", &error);
    EXPECT(loop);
    struct fiber_call call = {.run = run, .context = context};
    sem_init(&call.done, 0, 0);
    loop_spawn(loop, make_fiber_call, &call);
    while (sem_wait(&call.done) != 0)
        continue;
    loop_stop(loop);
    sem_destroy(&call.done);
}

// An entry of a cmocka table whose body runs on a fiber.
struct fiber_test {
    void (*body)(void *unused);
};

static inline void run_fiber_test(void **state)
{
    run_on_fiber(((struct fiber_test *)*state)->body, NULL);
}

#define FIBER_TEST(body)                                        \
    {                                                           \
#body, run_fiber_test, NULL, NULL, &(struct fiber_test) \
        {                                                       \
            body                                                \
        }                                                       \
    }
