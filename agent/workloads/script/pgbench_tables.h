// What a run asks of the tables that `pgbench -i` makes.
#pragma once

#include "agent/db/task.h"
#include "task.pb-c.h"

// The answer lives in the task's arena. NULL once the task's failure is filled.
Pb__PgbenchTables *pgbench_tables_visit(struct db_task *task, const Pb__VisitPgbenchTables *visit);
