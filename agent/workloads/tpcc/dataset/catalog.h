// Finds which of the data set's tables and indexes exist in a schema and whether orderstorm made
// them, and creates and drops the tables. A comment on a table marks it as ours, because a comment
// survives a dump and restore, whereas an OID does not. "The record" is the pair of tables in
// record.h.
#pragma once

#include "agent/db/task.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "dataset.pb-c.h"

struct schema_contents {
    uint32_t tables; // how many of the nine TPC-C tables exist, whoever made them
    bool has_record; // a table with the record's name exists, whoever made it
    bool has_ours;   // at least one table, perhaps of the record, is marked as ours
    // The first table that does not exist, or NULL. The record's tables are checked last.
    const char *missing;
    const char *foreign_name; // the first table or index that is someone else's, or NULL
    // If there is a record but some tables lack our comment, a message that names them and gives
    // the remedy; otherwise NULL.
    char *unmarked;
};

bool catalog_read(struct db_task *task, struct schema_contents *contents);
// Fails if a table or index with one of our names was made by someone else. The message names it,
// and says that orderstorm will not `verb` it.
bool catalog_refuse_foreign(struct db_task *task, const struct schema_contents *contents,
                            const char *verb);

// Creates the schema if need be, the empty tables and the record.
bool catalog_create(struct db_task *task, const Pb__DatasetInfo *dataset);
// Drops the tables, the record and the procedures. Call catalog_read first, in the same
// transaction.
bool catalog_drop(struct db_task *task);

bool catalog_size(struct db_task *task, bool distributed, uint64_t *bytes);
