// What this agent reaches at an endpoint, and how far away that is. Only fibers call these.
#pragma once

#include "agent/db/task.h"
#include "server.pb-c.h"

// Only the address and the round trip.
Pb__Path *path_measure(struct db_task *task);
// Also what tells that server from others. NULL if the connection broke.
Pb__Path *path_trace(struct db_task *task);
