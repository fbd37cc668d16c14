// Reads a server's settings and statistics. Only fibers call these. What the server lacks or the
// role may not read is left out; they fail only if the connection breaks or the deadline passes.
#pragma once

#include "agent/db/task.h"
#include "server.pb-c.h"

Pb__ServerInfo *server_describe(struct db_task *task, const Pb__Database *database);
Pb__ServerSample *server_sample(struct db_task *task, const Pb__Database *database,
                                const Pb__SampleServer *request);
