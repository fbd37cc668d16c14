// Describes the Citus cluster to which the database belongs.
#pragma once

#include "agent/db/task.h"
#include "server.pb-c.h"

// The result is allocated in the task's arena. It is NULL if the database has no Citus, or if
// Citus's catalog cannot be read.
Pb__Cluster *cluster_describe(struct db_task *task);
