// Runs the SQL of an event, once, in a session of its own.
#pragma once

#include "agent/db/task.h"
#include "task.pb-c.h"

// It opens its own connection. The result lives in the task's arena, and is never NULL.
Pb__EventRan *event_run(struct db_task *task, const Pb__Database *database,
                        const Pb__RunEvent *event);
