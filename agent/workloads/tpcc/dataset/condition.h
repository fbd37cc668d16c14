// What the catalog says of the tables' fitness for a run. Indexes are judged by their columns, not
// their names, and partition by partition, so that any tool's layout can pass.
#pragma once

#include "agent/db/task.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "dataset.pb-c.h"

// Indexed like the lists in tables.h.
struct table_faults {
    bool unlogged[TABLES];
    bool unanalyzed[TABLES];
    bool index_missing[INDEXES];            // or invalid
    bool foreign_key_missing[FOREIGN_KEYS]; // only of a data set that was loaded with them
};

bool condition_read(struct db_task *task, const Pb__DatasetInfo *dataset,
                    struct table_faults *faults);
Pb__TableCondition *condition_message(const struct table_faults *faults, struct arena *arena);

// A row for the table, or each partition, that lacks the index: its name, and that of an invalid
// index that would do, or NULL. Both are quoted for SQL.
const struct db_rows *condition_find_unindexed(struct db_task *task,
                                               const struct index_definition *index);
// On Citus: sets `found` if a shard lacks the index, and otherwise leaves it.
bool condition_find_unindexed_shard(struct db_task *task, const struct index_definition *index,
                                    bool *found);
bool condition_find_foreign_key(struct db_task *task, const struct foreign_key_definition *key,
                                bool *found);
