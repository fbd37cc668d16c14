// Makes and fills pgbench's tables. Their names are never qualified, so search_path decides.
#pragma once

#include "agent/db/task.h"
#include "task.pb-c.h"

// The answer lives in the task's arena. NULL once the task's failure is filled.
Pb__PgbenchTablesState *pgbench_init_perform(struct db_task *task,
                                             const Pb__InitPgbenchTables *init);
