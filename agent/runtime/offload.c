#include "agent/runtime/offload.h"

#include "agent/runtime/loop.h"
#include "common/base/clock.h"
#include "common/base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define THREAD_RETRY_NS (10 * NS_PER_MS)

// Freed by the thread if the fiber gave up first, and otherwise by the fiber.
struct blocking_call {
    void (*run)(void *context);
    void (*discard)(void *context);
    void *context;
    struct loop *loop;
    struct wait_queue waiter;
    bool announced;      // on the loop's thread
    atomic_bool settled; // by whichever comes first: the call returns, or the fiber gives up
};

static void announce(void *context)
{
    struct blocking_call *call = context;
    call->announced = true;
    wait_queue_wake_one(&call->waiter);
}

static void *run_call(void *context)
{
    struct blocking_call *call = context;
    call->run(call->context);
    if (atomic_exchange(&call->settled, true)) {
        call->discard(call->context);
        free(call);
    } else {
        loop_post(call->loop, announce, call);
    }
    return NULL;
}

enum wait_status offload(void (*run)(void *context), void (*discard)(void *context), void *context,
                         int64_t deadline_ns)
{
    struct blocking_call *call = memory_new(1, sizeof(*call));
    *call = (struct blocking_call){run, discard, context, .loop = loop_current()};
    pthread_t thread;
    while (pthread_create(&thread, NULL, run_call, call) != 0) {
        int64_t retry_ns = clock_now_ns() + THREAD_RETRY_NS;
        if (retry_ns > deadline_ns || fiber_sleep_until(retry_ns) == WAIT_CANCELLED) {
            discard(context);
            free(call);
            return fiber_is_cancelled() ? WAIT_CANCELLED : WAIT_TIMED_OUT;
        }
    }
    pthread_detach(thread);

    enum wait_status status = wait_queue_wait(&call->waiter, deadline_ns);
    if (status != WAIT_OK && !atomic_exchange(&call->settled, true))
        return status;
    bool cancelled = false;
    while (!call->announced) { // it is on its way
        cancelled |= fiber_uncancel();
        wait_queue_wait(&call->waiter, NO_DEADLINE);
    }
    if (cancelled)
        fiber_cancel(fiber_current());
    free(call);
    return WAIT_OK;
}
