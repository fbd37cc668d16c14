// Private to the database layer: requests outside pipeline mode, for scripts and COPY.
#pragma once

#include "agent/db/connection.h"

bool simple_send(struct db *db, const char *sql, int64_t deadline_ns, struct db_error *error);
// Reads and drops results until the request is over, or has become a COPY that awaits data.
// `last` is the status of the last result.
bool simple_collect(struct db *db, int64_t deadline_ns, ExecStatusType *last,
                    struct db_error *error);
