// Lets one fiber at a time wait for a descriptor. The descriptor stays registered between waits,
// so waiting again for the same events takes no system call. A watch belongs to one loop.
#pragma once

#include "agent/runtime/fiber.h"

enum watch_events {
    WATCH_READ = 1,
    WATCH_WRITE = 2,
};

struct watch;

struct watch *watch_new(void);
void watch_free(struct watch *watch);
// Frees the watch of a descriptor that stays open and that another thread will use.
void watch_free_for_other_thread(struct watch *watch, int fd);

// Registers the descriptor without waiting. `events` is a set of watch_events.
void watch_start(struct watch *watch, int fd, int events);
enum wait_status watch_wait(struct watch *watch, int fd, int events, int64_t deadline_ns);
// Call when the descriptor is closed or replaced, before the loop's next turn.
void watch_forget(struct watch *watch);
// Whether the descriptor may have become ready since the last wait or watch_start.
bool watch_may_be_ready(const struct watch *watch);
// Returns how many times a descriptor on this loop has become ready while no fiber was waiting for
// it. That happens, for example, when a server closes an idle connection.
uint64_t watch_unattended_events(void);
