// Binary COPY into a table, with bounded memory. Between begin and end, use the connection for
// nothing else; to give up, close it. After a failure the COPY is over.
#pragma once

#include "agent/db/db.h"

// `sql` is COPY {schema}.table (columns) FROM STDIN (FORMAT binary). The deadline bounds the whole
// COPY, so the other two calls may wait as well.
bool db_copy_begin(struct db *db, const char *sql, int64_t deadline_ns, struct db_error *error);
// Adds a row. Each value must have exactly its column's type. After every 64 KiB of rows, this
// waits until they have been sent and lets other fibers run.
bool db_copy_row(struct db *db, const struct db_value *values, size_t count,
                 struct db_error *error);
// True once the server has accepted every row.
bool db_copy_end(struct db *db, struct db_error *error);
// Returns how many bytes the latest COPY has produced so far.
uint64_t db_copy_bytes(const struct db *db);
