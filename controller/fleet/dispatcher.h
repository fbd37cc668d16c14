// Spreads a load or a check over a fleet: hands out tasks as agents become free, tries them again
// through outages and lost agents, and shows the progress. One thread calls these functions.
#pragma once

#include "controller/fleet/fleet.h"
#include "controller/live/load_view.h"

// A zero picks the default.
struct dispatcher_settings {
    uint64_t connections;
    int64_t retry_for_ns;
    struct view_settings view;
};

extern const struct option_group dispatcher_options;

struct dispatcher;

// `command` is "load" or "check". Free the dispatcher before printing results: it may hold the
// terminal.
struct dispatcher *dispatcher_new(struct fleet *fleet, const Pb__Database *database,
                                  const struct dispatcher_settings *settings, const char *command,
                                  struct error *error);
// NULL is fine.
void dispatcher_free(struct dispatcher *dispatcher);
size_t dispatcher_connections(const struct dispatcher *dispatcher);
// Whether the work ended on a failure that trying again will not clear.
bool dispatcher_was_refused(const struct dispatcher *dispatcher);

struct dispatched_task {
    Pb__Task task;    // `describe` sets its kind
    const char *name; // "warehouse 17"
    uint64_t units;   // of the stage's progress
};

// Jobs numbered from 0 that may be done in any order, and more than once.
struct dispatch_stage {
    struct load_stage progress;
    uint64_t jobs;
    int64_t timeout_ns; // for each attempt
    Pb__TaskResult__KindCase result_kind;
    void *context;
    void (*describe)(void *context, uint64_t number, struct dispatched_task *job,
                     struct arena *arena);
    // Gets each job's result once. May be NULL.
    void (*take)(void *context, uint64_t number, const Pb__TaskResult *result);
    // Hears how far an attempt that is under way has come, if its task tells. May be NULL.
    void (*advance)(void *context, uint64_t units);
};

// After a failure or Ctrl-C, tasks may still be under way, and the dispatcher can only be freed.
bool dispatcher_work(struct dispatcher *dispatcher, const struct dispatch_stage *stage,
                     struct error *error);
