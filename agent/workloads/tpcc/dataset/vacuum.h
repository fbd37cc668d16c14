// The one step of a load that cannot run in a transaction.
#pragma once

#include "agent/db/task.h"
#include "agent/workloads/tpcc/dataset/tables.h"

// Also analyses. If one of the server's timeouts stops it, the failure says how to lift that.
bool vacuum_table(struct db_task *task, enum table table);
