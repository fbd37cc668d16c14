// The one step of a load that cannot run in a transaction.
#pragma once

#include "agent/db/task.h"
#include "agent/workloads/tpcc/dataset/tables.h"

// Vacuums and analyses the table. If one of the server's timeouts cancels that, the error says how
// to lift the timeout.
bool vacuum_table(struct db_task *task, enum table table);
