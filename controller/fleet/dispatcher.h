// Distributes the tasks of a load or a check over a fleet. It hands out tasks as agents become
// free, retries them after outages and lost agents, and shows the progress. Only one thread calls
// these functions.
#pragma once

#include "controller/fleet/fleet.h"
#include "controller/live/load_view.h"

// A field that is zero gets its default.
struct dispatcher_settings {
    uint64_t connections;
    int64_t retry_for_ns;
    struct view_settings view;
};

extern const struct option_group dispatcher_options;

struct dispatcher;

// `command` is "load" or "check". Free the dispatcher before printing results, because its progress
// view may own the terminal.
struct dispatcher *dispatcher_new(struct fleet *fleet, const Pb__Database *database,
                                  const struct dispatcher_settings *settings, const char *command,
                                  struct error *error);
// NULL is fine.
void dispatcher_free(struct dispatcher *dispatcher);
size_t dispatcher_connections(const struct dispatcher *dispatcher);
// Returns whether the work ended with a permanent failure, which retrying would not fix.
bool dispatcher_was_refused(const struct dispatcher *dispatcher);

struct dispatched_task {
    Pb__Task task;    // the stage's `describe` sets which kind of task this is
    const char *name; // for messages, such as "warehouse 17"
    uint64_t units;   // how much the task adds to the stage's progress
};

// One stage of the work. Its jobs are numbered from 0, may run in any order, and must be
// idempotent, because a job may be run more than once.
struct dispatch_stage {
    struct load_stage progress;
    uint64_t jobs;
    int64_t timeout_ns; // the time limit for each attempt
    Pb__TaskResult__KindCase result_kind;
    void *context;
    void (*describe)(void *context, uint64_t number, struct dispatched_task *job,
                     struct arena *arena);
    // Gets each job's result once. May be NULL.
    void (*take)(void *context, uint64_t number, const Pb__TaskResult *result);
    // Called when a running task reports how many units it has done so far. It may be NULL.
    void (*advance)(void *context, uint64_t units);
};

// Runs all the jobs of a stage. After a failure or Ctrl-C, tasks may still be running, and the only
// valid call is dispatcher_free.
bool dispatcher_work(struct dispatcher *dispatcher, const struct dispatch_stage *stage,
                     struct error *error);
