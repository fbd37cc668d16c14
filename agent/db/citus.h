// Whether the database has Citus, and which kind of node it is.
#pragma once

#include "agent/db/task.h"

enum citus_role {
    CITUS_ABSENT,
    CITUS_COORDINATOR,
    CITUS_WORKER,
};

// Safe inside a transaction on a server without Citus.
bool citus_read_role(struct db_task *task, enum citus_role *role);
