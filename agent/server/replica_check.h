// Whether a server that was given as a replica is one.
#pragma once

#include "agent/db/task.h"

// The task's connection is to the replica. Refuses it if it is the first endpoint itself, or
// follows no server or another. Sets the hash of the first endpoint's subscriptions, if it has any.
bool replica_check(struct db_task *task, const Pb__Database *database,
                   int64_t *primary_subscriptions);
