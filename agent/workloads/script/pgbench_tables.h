// Inspects and prepares the tables of `pgbench -i` before a run.
#pragma once

#include "agent/db/task.h"
#include "task.pb-c.h"

// Returns a result in the task's arena, or NULL after filling the task's `failure`.
Pb__PgbenchTables *pgbench_tables_visit(struct db_task *task, const Pb__VisitPgbenchTables *visit);
