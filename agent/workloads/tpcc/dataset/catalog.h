// Which of the data set's names a schema holds, whose they are, and making and dropping the tables.
// A comment on a table marks it as ours; unlike an oid, it survives a dump.
#pragma once

#include "agent/workloads/tpcc/dataset/session.h"
#include "dataset.pb-c.h"

struct survey {
    uint32_t tables;      // of the nine, whoever made them
    bool has_record;      // whoever made it
    bool has_ours;        // any table, the record's included
    const char *missing;  // the first table that is not there, the record's last; or NULL
    const char *stranger; // the first table or index that is someone else's, or NULL
};

bool catalog_survey(struct session *session, struct survey *survey);
// Fails, naming it, if there is a stranger. `verb` is what we will not do to it.
bool catalog_refuse_stranger(struct session *session, const struct survey *survey,
                             const char *verb);

// Creates the schema if need be, the empty tables and the record.
bool catalog_create(struct session *session, const Pb__DatasetInfo *dataset);
// Drops the tables, the record and the procedures. Survey first, in the same transaction.
bool catalog_drop(struct session *session);

bool catalog_size(struct session *session, uint64_t *bytes);
