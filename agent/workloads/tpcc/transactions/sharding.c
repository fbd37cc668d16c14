#include "agent/workloads/tpcc/transactions/sharding.h"

#include "agent/db/rows.h"
#include "sharding.sql.h"

bool sharding_find_role(struct db *db, enum server_role *role, int64_t deadline_ns,
                        struct db_error *error)
{
    *role = ROLE_SINGLE_SERVER;
    const struct db_rows *rows =
        db_query(db, SHARDING_SQL_HAS_CITUS, DB_NO_VALUES, deadline_ns, error);
    if (!rows || db_get_int(rows, 0, 0) == 0)
        return rows;
    rows = db_query(db, SHARDING_SQL_CITUS_ROLE, DB_NO_VALUES, deadline_ns, error);
    if (rows && db_row_count(rows) > 0)
        *role = db_get_int(rows, 0, 0) ? ROLE_WORKER : ROLE_COORDINATOR;
    return rows;
}
