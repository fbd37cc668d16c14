// The record of a load: two tables in the database that say how the data was loaded and how far the
// load has got, so that it can be resumed or extended.
#pragma once

#include "agent/db/task.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "dataset.pb-c.h"

enum {
    SCHEMA_VERSION = 1
};

struct load_record {
    uint64_t load_id; // a random number that changes whenever the tables are created again
    // In the task's arena. Its `warehouses` is the number requested, which may not all be loaded
    // yet.
    Pb__DatasetInfo *dataset;
    uint32_t finished_warehouses; // the size of the last load that finished, or 0 if none has
    bool before_load_pending;
    bool after_load_pending;
};

// Reads the record, and fails if it has a different schema version.
bool record_read(struct db_task *task, struct load_record *record);
bool record_insert(struct db_task *task, const Pb__DatasetInfo *dataset);
bool record_is_finished(const struct load_record *record);

struct loaded_warehouses {
    uint32_t count; // how many of the warehouses from 1 to `up_to` are loaded
    uint32_t highest;
};

bool record_count_loaded(struct db_task *task, uint32_t up_to, struct loaded_warehouses *loaded);

// Returns the command line that the user can run to finish the load. It is allocated in the task's
// arena.
const char *record_finishing_command(struct db_task *task, const struct load_record *record);
