// Transaction-level advisory locks, each identified by the task's schema and a number. The TPC-C
// loader uses the numbers from 0 upwards, and the loader of pgbench's tables uses the negative
// ones.
#pragma once

#include "agent/db/task.h"

// These take the lock in exclusive and in shared mode. Both wait for a holder that is still
// working, and fail with the task's `busy` set if that takes too long. If the holder's client has
// gone silent, as a frozen or disconnected agent does, the holder's session is terminated.
bool advisory_lock_take(struct db_task *task, int32_t key);
bool advisory_lock_share(struct db_task *task, int32_t key);
