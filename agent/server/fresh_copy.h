// Creates and drops the copy of a database on which a study makes its runs. The copy is created
// under a temporary name that is derived from the study's token. One transaction then gives it its
// final name and a comment that holds the token. So the copy can always be recognised as ours, even
// after a crash, and someone else's database is never taken for it.
#pragma once

#include "agent/db/task.h"
#include "task.pb-c.h"

// Carries out the request. It opens its own connections instead of using the task's.
bool fresh_copy_manage(struct db_task *task, const Pb__Database *original,
                       const Pb__ManageCopy *request);
