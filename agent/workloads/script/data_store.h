// The data sets that the controller has sent for this job. They are only ever in memory. The link's
// thread fills and clears the store, and any thread may look into it.
#pragma once

#include "agent/db/task.h"
#include "agent/engine/outbox.h"
#include "common/script/data_rows.h"

// False if the part makes no sense.
bool data_store_add(const Pb__DataPart *part);
// NULL unless it has arrived whole. It lasts until the store is cleared.
const struct data_rows *data_store_find(const char *sha256);
void data_store_clear(void);

// Posts the result of a query as DataParts, and leaves the task's connection of no further use.
bool data_fetch(struct db_task *task, const char *sql, struct outbox *outbox);
