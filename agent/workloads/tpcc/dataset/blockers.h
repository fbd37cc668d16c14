// Finds other sessions whose long-held locks on the tables would block our work. The search takes
// no locks itself, and waits only if it finds a holder. A holder that releases its lock within a
// few seconds is ignored.
#pragma once

#include "agent/db/task.h"

// What we want to do with the tables. blockers.sql relies on these numeric values.
enum table_access {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_DROP,
};

// Describes the session that has held a conflicting lock for longest, and how to get rid of it. The
// text is allocated in the task's arena. Returns NULL if there is no such session, or if the server
// cannot tell.
char *blockers_describe(struct db_task *task, enum table_access access);
// Fails the task with that description, and returns false, if there is such a session.
bool blockers_refuse(struct db_task *task, enum table_access access);
