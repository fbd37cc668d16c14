// Turns the server's "permission denied" into the GRANT that is missing.
#pragma once

#include "agent/db/task.h"

enum rights_needed {
    RIGHTS_TO_READ,
    RIGHTS_TO_LOAD,
    RIGHTS_TO_DROP,
};

// For a task that has failed. If that was for lack of a right, rolls back and adds the remedy to
// the failure. Returns NULL, as the task's result.
void *rights_explain(struct db_task *task, enum rights_needed needed);
