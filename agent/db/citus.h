// Whether the database has Citus, and which kind of node it is.
#pragma once

#include "agent/db/task.h"

enum citus_role {
    CITUS_ABSENT,
    CITUS_COORDINATOR,
    CITUS_WORKER,
};

// Finds the server's role in a Citus cluster. It raises no SQL error on a server without Citus, so
// it is safe inside a transaction.
bool citus_read_role(struct db_task *task, enum citus_role *role);
