// Finds which server this agent reaches at an endpoint, and the network's round-trip time to it.
// Only fibers may call these functions.
#pragma once

#include "agent/db/task.h"
#include "server.pb-c.h"

// Measures only the server's address and the round-trip time.
Pb__Path *path_measure(struct db_task *task);
// Does what path_measure does, and also reads the server's identity, so that the controller can
// tell whether all agents reach the same server. Returns NULL if the connection broke.
Pb__Path *path_trace(struct db_task *task);
