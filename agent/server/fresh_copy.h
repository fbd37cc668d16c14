// A study's copy of a database. It is made under a draft name that comes from the study's token,
// and gets its own name and the token's comment in one transaction. So at no moment is there a
// copy that cannot be told from someone else's database.
#pragma once

#include "agent/db/task.h"
#include "task.pb-c.h"

// Opens its own connections.
bool fresh_copy_manage(struct db_task *task, const Pb__Database *original,
                       const Pb__ManageCopy *request);
