// Reads pg_stat_statements, if the database has that extension. We never reset its counters.
#pragma once

#include "agent/db/task.h"
#include "server.pb-c.h"

// The totals so far for this role and database; NULL if they cannot be read.
Pb__Statements *statements_read(struct db_task *task, bool with_outlines);
