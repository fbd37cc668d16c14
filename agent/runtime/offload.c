#include "agent/runtime/offload.h"

#include "agent/runtime/loop.h"
#include "common/base/clock.h"
#include "common/base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define THREAD_RETRY_NS (10 * NS_PER_MS)
#define THREAD_LINGER_NS NS_PER_S
#define LAST_CALL_PATIENCE_NS (200 * NS_PER_MS)

// If the fiber stops waiting before the call returns, the thread frees this struct. Otherwise the
// fiber does.
struct blocking_call {
    struct blocking_call *next; // the next in the list of calls that were handed to idle threads
    void (*run)(void *context);
    void (*discard)(void *context);
    void *context;
    struct loop *loop;
    struct wait_queue waiter;
    // The loop has been told that the call returned. Only the loop's thread uses this.
    bool announced;
    // Set by whichever happens first: the call returns, or the fiber stops waiting.
    atomic_bool is_claimed;
};

// The pool of threads. A call never queues behind another, because that one may hang. It gets an
// idle thread, or else a new one.
static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_call;
    pthread_cond_t has_none_left;
    size_t count;
    size_t idle_count; // idle threads, not counting those for which a call is already waiting
    struct blocking_call *handed_over;
    bool is_closing;
    // Each thread that ends joins the one that ended before it, so only this one is left to join.
    pthread_t last_ended;
    bool has_ended_one;
} threads = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
             .has_none_left = PTHREAD_COND_INITIALIZER};

static void announce(void *context)
{
    struct blocking_call *call = context;
    call->announced = true;
    wait_queue_wake_one(&call->waiter);
}

static void run_call(struct blocking_call *call)
{
    call->run(call->context);
    if (atomic_exchange(&call->is_claimed, true)) {
        call->discard(call->context);
        free(call);
    } else {
        loop_post(call->loop, announce, call);
    }
}

// Waits as an idle thread for the next call. Returns NULL if none comes within THREAD_LINGER_NS.
static struct blocking_call *await_call(void)
{
    struct timespec until = clock_timespec(clock_unshifted_ns() + THREAD_LINGER_NS);
    pthread_mutex_lock(&threads.lock);
    threads.idle_count++;
    for (int failure = 0; !threads.handed_over && !threads.is_closing && !failure;)
        failure = pthread_cond_clockwait(&threads.has_call, &threads.lock, CLOCK_MONOTONIC, &until);
    struct blocking_call *call = threads.handed_over;
    if (call)
        threads.handed_over = call->next;
    else
        threads.idle_count--;
    pthread_mutex_unlock(&threads.lock);
    return call;
}

static void *run_thread(void *first_call)
{
    for (struct blocking_call *call = first_call; call; call = await_call())
        run_call(call);
    pthread_mutex_lock(&threads.lock);
    pthread_t earlier = threads.last_ended;
    bool has_earlier = threads.has_ended_one;
    threads.last_ended = pthread_self();
    threads.has_ended_one = true;
    if (--threads.count == 0)
        pthread_cond_signal(&threads.has_none_left);
    pthread_mutex_unlock(&threads.lock);
    if (has_earlier)
        pthread_join(earlier, NULL);
    return NULL;
}

static bool start_call(struct blocking_call *call)
{
    pthread_mutex_lock(&threads.lock);
    bool has_thread = threads.idle_count > 0;
    if (has_thread) {
        threads.idle_count--;
        call->next = threads.handed_over;
        threads.handed_over = call;
    }
    pthread_t thread;
    bool is_new = !has_thread && pthread_create(&thread, NULL, run_thread, call) == 0;
    threads.count += is_new;
    pthread_mutex_unlock(&threads.lock);
    return has_thread ? pthread_cond_signal(&threads.has_call) == 0 : is_new;
}

void offload_close(void)
{
    struct timespec until = clock_timespec(clock_unshifted_ns() + LAST_CALL_PATIENCE_NS);
    pthread_mutex_lock(&threads.lock);
    threads.is_closing = true;
    pthread_cond_broadcast(&threads.has_call);
    for (int failure = 0; threads.count > 0 && !failure;)
        failure =
            pthread_cond_clockwait(&threads.has_none_left, &threads.lock, CLOCK_MONOTONIC, &until);
    pthread_t last = threads.last_ended;
    bool has_last = threads.has_ended_one;
    threads.has_ended_one = false;
    pthread_mutex_unlock(&threads.lock);
    if (has_last)
        pthread_join(last, NULL);
}

enum wait_status offload(void (*run)(void *context), void (*discard)(void *context), void *context,
                         int64_t deadline_ns)
{
    struct blocking_call *call = memory_new(1, sizeof(*call));
    *call = (struct blocking_call){NULL, run, discard, context, .loop = loop_current()};
    while (!start_call(call)) {
        int64_t retry_ns = clock_now_ns() + THREAD_RETRY_NS;
        if (retry_ns > deadline_ns || fiber_sleep_until(retry_ns) == WAIT_CANCELLED) {
            discard(context);
            free(call);
            return fiber_is_cancelled() ? WAIT_CANCELLED : WAIT_TIMED_OUT;
        }
    }

    enum wait_status status = wait_queue_wait(&call->waiter, deadline_ns);
    if (status != WAIT_OK && !atomic_exchange(&call->is_claimed, true))
        return status;
    bool cancelled = false;
    while (!call->announced) { // the call has returned, and its message to this loop is on the way
        cancelled |= fiber_uncancel();
        wait_queue_wait(&call->waiter, NO_DEADLINE);
    }
    if (cancelled)
        fiber_cancel(fiber_current());
    free(call);
    return WAIT_OK;
}
