// What the database says about its own load.
#pragma once

#include "agent/db/task.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "dataset.pb-c.h"

enum {
    SCHEMA_VERSION = 1
};

struct load_record {
    uint64_t load_id;             // new with each set of tables
    Pb__DatasetInfo *dataset;     // in the task's arena; its warehouses are those asked for
    uint32_t finished_warehouses; // of the last load that finished, or 0
    bool before_load_pending;
    bool after_load_pending;
};

// Refuses a record of another version.
bool record_read(struct db_task *task, struct load_record *record);
bool record_insert(struct db_task *task, const Pb__DatasetInfo *dataset);
bool record_is_finished(const struct load_record *record);

struct loaded_warehouses {
    uint32_t count; // of those from 1 to `up_to`
    uint32_t highest;
};

bool record_count_loaded(struct db_task *task, uint32_t up_to, struct loaded_warehouses *loaded);

// The command that finishes the load, in the task's arena.
const char *record_finishing_command(struct db_task *task, const struct load_record *record);
