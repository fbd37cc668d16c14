#include "agent/runtime/watch.h"

#include "agent/runtime/turn.h"
#include "common/base/memory.h"

#include <ev.h>
#include <stdlib.h>
#include <sys/epoll.h>

_Static_assert((int)WATCH_READ == EV_READ && (int)WATCH_WRITE == EV_WRITE, "passed on to libev");

struct watch {
    ev_io watcher;
    int events; // the watch_events that are registered with libev; 0 for none
    struct wait_queue waiter;
};

static _Thread_local uint64_t unattended_events;

// Wakes the waiting fiber. If none is waiting, the descriptor is unregistered, because it would
// otherwise be reported as ready on every iteration of the loop.
static void on_ready(struct ev_loop *events, ev_io *watcher, int happened)
{
    (void)events;
    (void)happened;
    struct watch *watch = watcher->data;
    if (wait_queue_wake_one(&watch->waiter))
        return;
    watch_forget(watch);
    unattended_events++;
}

uint64_t watch_unattended_events(void)
{
    return unattended_events;
}

struct watch *watch_new(void)
{
    struct watch *watch = memory_new(1, sizeof(*watch));
    ev_init(&watch->watcher, on_ready);
    watch->watcher.data = watch;
    return watch;
}

void watch_free(struct watch *watch)
{
    watch_forget(watch);
    free(watch);
}

// libev leaves a descriptor in its epoll set until an event arrives for it, and would then act on a
// descriptor that now belongs to another thread. So we remove it from the set ourselves. libev does
// not publish its epoll descriptor, but an ev_embed watcher reveals it.
void watch_free_for_other_thread(struct watch *watch, int fd)
{
    watch_free(watch);
    struct ev_loop *events = loop_events();
    if (ev_backend(events) != EVBACKEND_EPOLL)
        return;
    ev_embed embedding;
    ev_embed_init(&embedding, NULL, events);
    ev_embed_start(events, &embedding);
    epoll_ctl(embedding.io.fd, EPOLL_CTL_DEL, fd, NULL);
    ev_embed_stop(events, &embedding);
}

void watch_start(struct watch *watch, int fd, int events)
{
    if (watch->events == events && watch->watcher.fd == fd)
        return;
    watch_forget(watch);
    ev_io_set(&watch->watcher, fd, events);
    ev_io_start(loop_events(), &watch->watcher);
    watch->events = events;
}

enum wait_status watch_wait(struct watch *watch, int fd, int events, int64_t deadline_ns)
{
    watch_start(watch, fd, events);
    return wait_queue_wait(&watch->waiter, deadline_ns);
}

void watch_forget(struct watch *watch)
{
    if (watch->events)
        ev_io_stop(loop_events(), &watch->watcher);
    watch->events = 0;
}

bool watch_may_be_ready(const struct watch *watch)
{
    return watch->events == 0;
}
