// The data set on Citus. Citus's catalog, not the load's record, says whether the tables are
// distributed, so those that the user distributed count too.
#pragma once

#include "agent/db/task.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "dataset.pb-c.h"

// Whether any of the nine tables has its rows in shards.
bool distribution_read(struct db_task *task, bool *distributed);
// Refuses a server without Citus.
bool distribution_require_citus(struct db_task *task);
// Refuses a worker: only the coordinator changes tables, and it alone has the load's locks.
bool distribution_require_coordinator(struct db_task *task);
// For new, empty tables, in the transaction that made them.
bool distribution_create(struct db_task *task);

// Whether the data set should have this foreign key. Citus has none that may lead to another shard.
bool distribution_keeps_foreign_key(const Pb__DatasetInfo *dataset,
                                    const struct foreign_key_definition *key);
