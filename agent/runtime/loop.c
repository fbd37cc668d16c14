#include "agent/runtime/loop.h"

#include "agent/runtime/fiber.h"
#include "agent/runtime/turn.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/text.h"

#include <assert.h>
#include <errno.h>
#include <ev.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

// How long ready fibers may keep running before the loop checks its alarms and descriptors again.
#define SLICE_NS (200 * NS_PER_US)

struct posted_call {
    struct posted_call *next;
    void (*run)(void *context);
    void *context;
    bool on_fiber;
};

struct loop {
    pthread_t thread;
    char name[16]; // the kernel limits a thread's name to this size
    struct ev_loop *events;
    int timer_fd;
    ev_io timer_watcher;
    ev_async calls_watcher;
    bool stopping;
    bool may_block;  // whether the next poll for events may block
    int64_t woke_ns; // when the last poll for events returned
    int64_t busy_ns; // the total busy time up to woke_ns
    pthread_mutex_t calls_lock;
    struct posted_call *first_call;
    struct posted_call **calls_end;
};

static _Thread_local struct loop *this_loop;

struct loop *loop_current(void)
{
    return this_loop;
}

struct ev_loop *loop_events(void)
{
    assert(this_loop);
    return this_loop->events;
}

int64_t loop_busy_ns(void)
{
    return this_loop->busy_ns + clock_now_ns() - this_loop->woke_ns;
}

static void before_events(struct ev_loop *events)
{
    (void)events;
    if (this_loop->may_block)
        this_loop->busy_ns = loop_busy_ns();
}

// Called when a poll for events returns. A non-blocking poll counts as busy time, because the loop
// had work waiting.
static void after_events(struct ev_loop *events)
{
    (void)events;
    int64_t now_ns = clock_now_ns();
    if (!this_loop->may_block)
        this_loop->busy_ns += now_ns - this_loop->woke_ns;
    this_loop->woke_ns = now_ns;
}

static void post_call(struct loop *loop, struct posted_call contents)
{
    struct posted_call *call = memory_new(1, sizeof(*call));
    *call = contents;
    pthread_mutex_lock(&loop->calls_lock);
    *loop->calls_end = call;
    loop->calls_end = &call->next;
    // This must happen under the lock, because the loop may be stopped and freed as soon as the
    // call has run.
    ev_async_send(loop->events, &loop->calls_watcher);
    pthread_mutex_unlock(&loop->calls_lock);
}

void loop_post(struct loop *loop, void (*run)(void *context), void *context)
{
    post_call(loop, (struct posted_call){.run = run, .context = context});
}

void loop_spawn(struct loop *loop, void (*run)(void *context), void *context)
{
    post_call(loop, (struct posted_call){.run = run, .context = context, .on_fiber = true});
}

// Runs the calls that other threads have posted. Returns false if there were none.
static bool run_posted_calls(struct loop *loop)
{
    pthread_mutex_lock(&loop->calls_lock);
    struct posted_call *call = loop->first_call;
    loop->first_call = NULL;
    loop->calls_end = &loop->first_call;
    pthread_mutex_unlock(&loop->calls_lock);

    bool found = call != NULL;
    while (call) {
        struct posted_call *next = call->next;
        if (call->on_fiber)
            fiber_start(call->run, call->context);
        else
            call->run(call->context);
        free(call);
        call = next;
    }
    return found;
}

static void on_posted_calls(struct ev_loop *events, ev_async *watcher, int happened)
{
    (void)events;
    (void)watcher;
    (void)happened;
    run_posted_calls(this_loop);
}

// The timer only needs to wake the loop, which rings the due alarms on every iteration anyway.
static void on_timer(struct ev_loop *events, ev_io *watcher, int happened)
{
    (void)events;
    (void)watcher;
    (void)happened;
}

static void *run_thread(void *context)
{
    struct loop *loop = context;
    this_loop = loop;
    pthread_setname_np(pthread_self(), loop->name);
    alarms_init(loop->timer_fd);
    fibers_init();
    loop->woke_ns = clock_now_ns();

    bool fibers_ready = false;
    while (!loop->stopping || fibers_are_live() || run_posted_calls(loop)) {
        loop->may_block = !fibers_ready && alarms_arm();
        ev_run(loop->events, loop->may_block ? EVRUN_ONCE : EVRUN_NOWAIT);
        alarms_ring(loop->woke_ns);
        fibers_ready = fibers_run(loop->woke_ns + SLICE_NS);
        // While the loop is stopping, do not block once the last fiber has ended. No event may ever
        // come, and posted calls may still need to run.
        fibers_ready |= loop->stopping && !fibers_are_live();
    }
    fibers_fini();
    alarms_fini();
    return NULL;
}

// Returns whether one more descriptor can be opened. libev aborts the process if it cannot open the
// one that it needs for wake-ups.
static bool has_spare_descriptor(int any_fd)
{
    int spare_fd = fcntl(any_fd, F_DUPFD_CLOEXEC, 0);
    return spare_fd >= 0 && close(spare_fd) == 0;
}

static bool open_events(struct loop *loop, unsigned backend)
{
    loop->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (loop->timer_fd < 0)
        return false;
    loop->events = ev_loop_new(backend | EVFLAG_NOENV | EVFLAG_NOSIGMASK);
    if (!loop->events || !has_spare_descriptor(loop->timer_fd))
        return false;
    ev_set_loop_release_cb(loop->events, before_events, after_events);
    ev_io_init(&loop->timer_watcher, on_timer, loop->timer_fd, EV_READ);
    ev_io_start(loop->events, &loop->timer_watcher);
    ev_async_init(&loop->calls_watcher, on_posted_calls);
    ev_async_start(loop->events, &loop->calls_watcher);
    return true;
}

// Starts the loop's thread with all signals blocked except faults. A signal handler would run on
// the current fiber's small stack, and might overflow it.
static int start_thread(struct loop *loop)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, earlier;
    sigfillset(&blocked);
    for (size_t i = 0; i < ARRAY_LENGTH(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
    int failure = pthread_create(&loop->thread, NULL, run_thread, loop);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return failure;
}

static void free_loop(struct loop *loop)
{
    if (loop->events)
        ev_loop_destroy(loop->events);
    if (loop->timer_fd >= 0)
        close(loop->timer_fd);
    pthread_mutex_destroy(&loop->calls_lock);
    free(loop);
}

static struct loop *start_with(unsigned backend, const char *name, struct error *error)
{
    struct loop *loop = memory_new(1, sizeof(*loop));
    text_copy(loop->name, sizeof(loop->name), name);
    pthread_mutex_init(&loop->calls_lock, NULL);
    loop->calls_end = &loop->first_call;

    int failure = open_events(loop, backend) ? start_thread(loop) : errno;
    if (!failure)
        return loop;
    error_set(error,
              "cannot start an event loop: %s; lower --threads, or raise the limits on open "
              "files and processes (ulimit -n, ulimit -u)",
              strerror(failure));
    free_loop(loop);
    return NULL;
}

struct loop *loop_start(const char *name, struct error *error)
{
    return start_with(EVBACKEND_EPOLL, name, error);
}

// This uses poll instead of epoll. With epoll, libev leaves a descriptor registered after its
// watcher has stopped, and would then react to a descriptor that another thread has taken over.
struct loop *loop_start_sharing(const char *name, struct error *error)
{
    return start_with(EVBACKEND_POLL, name, error);
}

static void begin_stopping(void *context)
{
    struct loop *loop = context;
    loop->stopping = true;
    fibers_cancel_all();
}

void loop_stop(struct loop *loop)
{
    if (!loop)
        return;
    assert(loop != this_loop);
    loop_post(loop, begin_stopping, loop);
    pthread_join(loop->thread, NULL);
    free_loop(loop);
}
