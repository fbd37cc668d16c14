#include "agent/runtime/offload.h"

#include "agent/runtime/loop.h"
#include "common/base/clock.h"
#include "common/base/memory.h"

#include <pthread.h>
#include <stdlib.h>

#define THREAD_RETRY_NS (10 * NS_PER_MS)

// Freed by the helper thread if the fiber gave up first, and otherwise by the fiber.
struct job {
    void (*run)(void *context);
    void (*discard)(void *context);
    void *context;
    struct loop *loop;
    struct wait_queue waiter;
    bool announced; // on the loop's thread
    pthread_mutex_t lock;
    bool finished;
    bool abandoned;
};

static void free_job(struct job *job)
{
    pthread_mutex_destroy(&job->lock);
    free(job);
}

static void announce(void *context)
{
    struct job *job = context;
    job->announced = true;
    wait_queue_wake_one(&job->waiter);
}

static void *run_helper(void *context)
{
    struct job *job = context;
    job->run(job->context);

    pthread_mutex_lock(&job->lock);
    job->finished = true;
    bool abandoned = job->abandoned;
    pthread_mutex_unlock(&job->lock);

    if (abandoned) {
        job->discard(job->context);
        free_job(job);
    } else {
        loop_post(job->loop, announce, job);
    }
    return NULL;
}

static enum wait_status start_helper(struct job *job, int64_t deadline_ns)
{
    pthread_t thread;
    while (pthread_create(&thread, NULL, run_helper, job) != 0) {
        int64_t retry_ns = clock_now_ns() + THREAD_RETRY_NS;
        if (retry_ns > deadline_ns)
            return WAIT_TIMED_OUT;
        if (fiber_sleep_until(retry_ns) == WAIT_CANCELLED)
            return WAIT_CANCELLED;
    }
    pthread_detach(thread);
    return WAIT_OK;
}

// False if the helper has finished, so that its announcement is on the way.
static bool try_to_abandon(struct job *job)
{
    pthread_mutex_lock(&job->lock);
    bool abandoned = !job->finished;
    job->abandoned = abandoned;
    pthread_mutex_unlock(&job->lock);
    return abandoned;
}

static void await_announcement(struct job *job)
{
    bool cancelled = false;
    while (!job->announced) {
        cancelled |= fiber_uncancel();
        wait_queue_wait(&job->waiter, NO_DEADLINE);
    }
    if (cancelled)
        fiber_cancel(fiber_current());
}

enum wait_status offload(void (*run)(void *context), void (*discard)(void *context), void *context,
                         int64_t deadline_ns)
{
    struct job *job = memory_new(1, sizeof(*job));
    *job = (struct job){.run = run, .discard = discard, .context = context, .loop = loop_current()};
    pthread_mutex_init(&job->lock, NULL);

    enum wait_status status = start_helper(job, deadline_ns);
    if (status != WAIT_OK) {
        discard(context);
        free_job(job);
        return status;
    }
    status = wait_queue_wait(&job->waiter, deadline_ns);
    if (status != WAIT_OK && try_to_abandon(job))
        return status;
    await_announcement(job);
    free_job(job);
    return WAIT_OK;
}
