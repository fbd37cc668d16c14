// Verifies that a server that was given with --replica really is a replica of the primary.
#pragma once

#include "agent/db/task.h"

// The task must be connected to the replica. The check fails if that server is the primary (the
// first endpoint) itself, or replicates from no server or from a different one. If the primary has
// logical subscriptions of its own, their hash is stored in `*primary_subscriptions`.
bool replica_check(struct db_task *task, const Pb__Database *database,
                   int64_t *primary_subscriptions);
