// Makes and fills pgbench's tables. Their names are never qualified, so search_path decides.
#pragma once

#include "agent/db/task.h"
#include "task.pb-c.h"

// Returns a result in the task's arena, or NULL after filling the task's `failure`.
Pb__PgbenchTablesState *pgbench_init_perform(struct db_task *task,
                                             const Pb__InitPgbenchTables *init);
