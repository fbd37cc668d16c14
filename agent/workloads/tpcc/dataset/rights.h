// Turns the server's "permission denied" into the GRANT that is missing.
#pragma once

#include "agent/db/task.h"

enum rights_needed {
    RIGHTS_TO_READ,
    RIGHTS_TO_LOAD,
    RIGHTS_TO_DROP,
};

// Call this when a task has failed. If the cause was a missing privilege, it rolls back and adds
// the remedy to the error message. It always returns NULL, which the caller can return as the
// task's result.
void *rights_explain(struct db_task *task, enum rights_needed needed);
