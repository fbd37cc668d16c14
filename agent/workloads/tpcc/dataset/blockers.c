#include "agent/workloads/tpcc/dataset/blockers.h"

#include "agent/db/rows.h"
#include "agent/runtime/fiber.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "blockers.sql.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <string.h>

#define POLL_NS (200 * NS_PER_MS)
#define PATIENCE_NS (3 * NS_PER_S)

static bool may_look(struct db_task *task)
{
    const struct db_rows *rows = db_task_query(task, BLOCKERS_SQL_MAY_LOOK, DB_NO_VALUES);
    return rows && db_get_bool(rows, 0, 0);
}

static const struct db_rows *oldest_holder(struct db_task *task, enum table_access access)
{
    struct relation_names names = relation_names_of_dataset();
    const struct db_rows *rows = db_task_query(
        task, BLOCKERS_SQL_HOLDERS,
        DB_VALUES(db_task_schema(task), db_text_array(names.list, OUR_TABLES), db_int4(access)));
    return rows && db_row_count(rows) > 0 ? rows : NULL;
}

char *blockers_describe(struct db_task *task, enum table_access access)
{
    const struct db_rows *rows = may_look(task) ? oldest_holder(task, access) : NULL;
    if (!rows)
        return NULL;
    const char *transaction = arena_text(&task->arena, db_get_text(rows, 0, 0));
    for (int64_t until_ns = clock_now_ns() + PATIENCE_NS; clock_now_ns() < until_ns;) {
        if (fiber_sleep_until(clock_now_ns() + POLL_NS) != WAIT_OK)
            return NULL;
        rows = oldest_holder(task, access);
        if (!rows || strcmp(db_get_text(rows, 0, 0), transaction) != 0)
            return NULL;
    }
    int64_t pid = db_get_int(rows, 0, 1);
    if (pid == 0)
        return arena_format(&task->arena,
                            "a prepared transaction holds a lock on the table \"%s\"; find it in "
                            "pg_prepared_xacts, and commit it or roll it back",
                            db_get_text(rows, 0, 2));
    return arena_format(&task->arena,
                        "session %" PRId64 " (%s) holds a lock on the table \"%s\"; let it finish, "
                        "or end it with SELECT pg_terminate_backend(%" PRId64 ")",
                        pid, db_get_text(rows, 0, 3), db_get_text(rows, 0, 2), pid);
}

bool blockers_refuse(struct db_task *task, enum table_access access)
{
    char *blocker = blockers_describe(task, access);
    return !blocker || db_task_refuse(task, "%s", text_make_printable(blocker, false));
}
