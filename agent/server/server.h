// Reads a server's settings and statistics. Only fibers call these. What the server lacks or the
// role may not read is left out; they fail only if the connection breaks or the deadline passes.
// Results live in the arena.
#pragma once

#include "agent/db/db.h"
#include "common/base/memory.h"
#include "server.pb-c.h"

Pb__ServerInfo *server_describe(struct db *db, int64_t deadline_ns, struct arena *arena,
                                struct db_error *error);
Pb__ServerSample *server_sample(struct db *db, int64_t deadline_ns, struct arena *arena,
                                struct db_error *error);
