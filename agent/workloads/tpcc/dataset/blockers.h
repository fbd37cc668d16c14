// Other sessions whose lasting locks on the tables would hold up our work. Looking takes no lock,
// and no time unless there is a holder; one that lets go within a few seconds does not count.
#pragma once

#include "agent/db/task.h"

// The numbers are those of blockers.sql.
enum table_access {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_DROP,
};

// Names the one that has held its lock longest, with the remedy, in the task's arena. NULL if there
// is none, or if the server cannot tell.
char *blockers_describe(struct db_task *task, enum table_access access);
// False if there is one.
bool blockers_refuse(struct db_task *task, enum table_access access);
