// Checks in the system catalog whether the tables are fit for a run. Indexes are recognised by
// their columns rather than their names, and are checked for each partition, so that tables made by
// other tools can pass.
#pragma once

#include "agent/db/task.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "dataset.pb-c.h"

// Each array has the same order as the corresponding list in tables.h.
struct table_faults {
    bool unlogged[TABLES];
    bool unanalyzed[TABLES];
    bool index_missing[INDEXES]; // an invalid index counts as missing
    // Checked only if the data set was loaded with foreign keys.
    bool foreign_key_missing[FOREIGN_KEYS];
};

bool condition_read(struct db_task *task, const Pb__DatasetInfo *dataset,
                    struct table_faults *faults);
Pb__TableCondition *condition_message(const struct table_faults *faults, struct arena *arena);

// Returns one row for the table, or for each of its partitions, that lacks the index. The row holds
// the table's name, and the name of an invalid index with the right columns or else NULL. Both
// names are quoted for SQL.
const struct db_rows *condition_find_unindexed(struct db_task *task,
                                               const struct index_definition *index);
// For Citus: sets `*found` to true if some shard lacks the index, and otherwise leaves it
// unchanged.
bool condition_find_unindexed_shard(struct db_task *task, const struct index_definition *index,
                                    bool *found);
bool condition_find_foreign_key(struct db_task *task, const struct foreign_key_definition *key,
                                bool *found);
