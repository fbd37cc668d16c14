#include "agent/db/citus.h"

#include "agent/db/rows.h"
#include "citus.sql.h"

bool citus_read_role(struct db_task *task, enum citus_role *role)
{
    *role = CITUS_ABSENT;
    const struct db_rows *rows = db_task_query(task, CITUS_SQL_HAS_CITUS, DB_NO_VALUES);
    if (!rows || !db_get_bool(rows, 0, 0))
        return rows;
    rows = db_task_query(task, CITUS_SQL_IS_WORKER, DB_NO_VALUES);
    if (rows)
        *role = db_get_bool(rows, 0, 0) ? CITUS_WORKER : CITUS_COORDINATOR;
    return rows;
}
