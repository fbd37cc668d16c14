// Locks on a number within the task's schema, which last until the end of its transaction. TPC-C's
// load uses the numbers from 0 up, and that of pgbench's tables the negative ones.
#pragma once

#include "agent/db/task.h"

// Both wait for a holder that is at work, and fail as `busy` if it takes long. A holder whose
// client has fallen silent, as that of a frozen or cut-off agent has, is disconnected.
bool advisory_lock_take(struct db_task *task, int32_t key);
bool advisory_lock_share(struct db_task *task, int32_t key);
