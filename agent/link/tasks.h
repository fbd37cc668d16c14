// Carries out the controller's tasks, such as loading data or sampling the server. Each task gets a
// fiber, on loops that are separate from those of a run. The link thread calls these functions, and
// none of them waits for the database.
#pragma once

#include "agent/engine/outbox.h"

struct tasks;

// Starts up to `max_loops` loops as tasks need them.
struct tasks *tasks_new(struct outbox *outbox, unsigned max_loops);
// Copies the task. Exactly one TaskResult follows, also for an invalid task.
void tasks_start(struct tasks *tasks, const Pb__Task *task);
// Cancels the tasks under way and joins the loops.
void tasks_free(struct tasks *tasks);
// Asks a task that is sleeping or sampling to finish early. Nothing happens if the task has already
// ended.
void tasks_hurry(struct tasks *tasks, uint64_t task_id);
