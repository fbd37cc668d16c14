// The Citus cluster that the database is a node of.
#pragma once

#include "agent/db/task.h"
#include "server.pb-c.h"

// In the task's arena. NULL without Citus, or if its catalog cannot be read.
Pb__Cluster *cluster_describe(struct db_task *task);
