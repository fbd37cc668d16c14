// Measures replication lag by looking for the rows of committed New-Orders on a replica, which
// works for both physical and logical replication. These functions are the workload's mark_commit
// and look_for_commits.
#pragma once

#include "agent/engine/workload.h"

bool replicated_orders_mark(const struct job *job, struct sampled_commit *commit);
bool replicated_orders_look(struct db *db, struct sampled_commit *commits, size_t count,
                            int64_t deadline_ns, struct db_error *error);
