// Distributes the data set over a Citus cluster. Whether the tables are distributed is read from
// Citus's catalog, not from our record of the load, so tables that the user distributed are
// recognised too.
#pragma once

#include "agent/db/task.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "dataset.pb-c.h"

// Whether any of the nine tables has its rows in shards.
bool distribution_read(struct db_task *task, bool *distributed);
// Refuses a server without Citus.
bool distribution_require_citus(struct db_task *task);
// Fails on a Citus worker. Only the coordinator may change tables, and the load's advisory locks
// exist only there.
bool distribution_require_coordinator(struct db_task *task);
// Distributes the new, empty tables. Call it in the transaction that created them.
bool distribution_create(struct db_task *task);

// Returns whether the data set should have this foreign key. Citus does not support a foreign key
// whose parent row may be in another shard.
bool distribution_keeps_foreign_key(const Pb__DatasetInfo *dataset,
                                    const struct foreign_key_definition *key);
