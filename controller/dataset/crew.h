// A fleet at work on a load or a check: hands out tasks as agents become free, tries them again
// through outages and lost agents, and shows the progress. One thread calls these functions.
#pragma once

#include "common/exit_status.h"
#include "controller/dataset/dataset.h"
#include "controller/view/load_view.h"

struct crew;

// `job` is "load" or "check". Free the crew before printing results: it may hold the terminal.
struct crew *crew_new(struct fleet *fleet, const Pb__Database *database,
                      const struct crew_settings *settings, const char *job, struct error *error);
// NULL is fine.
void crew_free(struct crew *crew);
size_t crew_connections(const struct crew *crew);

struct crew_job {
    Pb__Task task;    // `describe` sets its kind
    const char *name; // "warehouse 17"
    uint64_t units;   // of the stage's progress
};

// Jobs numbered from 0 that may be done in any order, and more than once.
struct crew_stage {
    struct load_stage progress;
    uint64_t jobs;
    int64_t timeout_ns; // for each attempt
    Pb__TaskResult__KindCase result_kind;
    void *context;
    void (*describe)(void *context, uint64_t number, struct crew_job *job, struct arena *arena);
    // Gets each job's result once. May be NULL.
    void (*take)(void *context, uint64_t number, const Pb__TaskResult *result);
};

// After a failure or Ctrl-C, tasks may still be under way, and the crew can only be freed.
bool crew_work(struct crew *crew, const struct crew_stage *stage, struct error *error);

// One task on its own, tried once; its result is of the kind given. As fleet_call otherwise.
Pb__TaskResult *crew_call(struct fleet *fleet, const Pb__Database *database, Pb__Task *task,
                          Pb__TaskResult__KindCase result_kind, struct error *error);
// For a command that could not finish: whether Ctrl-C was the cause.
enum exit_status crew_failure_status(void);
