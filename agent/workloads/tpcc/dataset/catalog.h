// Which of the data set's names a schema holds, whose they are, and making and dropping the tables.
// A comment on a table marks it as ours; unlike an oid, it survives a dump.
#pragma once

#include "agent/db/task.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "dataset.pb-c.h"

struct schema_contents {
    uint32_t tables;          // of the nine, whoever made them
    bool has_record;          // whoever made it
    bool has_ours;            // any table, the record's included
    const char *missing;      // the first table that is not there, the record's last; or NULL
    const char *foreign_name; // the first table or index that is someone else's, or NULL
    char *unmarked; // with a record: which tables lack our comment, and the remedy; or NULL
};

bool catalog_read(struct db_task *task, struct schema_contents *contents);
// Fails, naming it, if a table or index is someone else's. `verb` is what we will not do to it.
bool catalog_refuse_foreign(struct db_task *task, const struct schema_contents *contents,
                            const char *verb);

// Creates the schema if need be, the empty tables and the record.
bool catalog_create(struct db_task *task, const Pb__DatasetInfo *dataset);
// Drops the tables, the record and the procedures. Call catalog_read first, in the same
// transaction.
bool catalog_drop(struct db_task *task);

bool catalog_size(struct db_task *task, bool distributed, uint64_t *bytes);
