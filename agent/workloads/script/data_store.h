// The data sets that the controller has sent for this job. They are only ever in memory. The link's
// thread fills and clears the store, and any thread may look into it.
#pragma once

#include "agent/db/task.h"
#include "agent/engine/outbox.h"
#include "common/script/data_rows.h"

// Adds one part of a data set. Returns false if the part is invalid.
bool data_store_add(const Pb__DataPart *part);
// Returns the data set with that checksum, or NULL unless all of it has arrived. It is valid until
// the store is cleared.
const struct data_rows *data_store_find(const char *sha256);
void data_store_clear(void);

// Runs a query, and sends its rows to the controller as DataPart reports. The task's connection
// cannot be used afterwards.
bool data_fetch(struct db_task *task, const char *sql, struct outbox *outbox);
