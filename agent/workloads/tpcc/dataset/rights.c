#include "agent/workloads/tpcc/dataset/rights.h"

#include "agent/db/rows.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "common/base/text.h"
#include "rights.sql.h"

#include <string.h>

#define INSUFFICIENT_PRIVILEGE "42501"

// Returns how to get the missing privilege, or NULL if the role has all that our own statements
// need.
static const char *find_remedy(const struct db_rows *missing, enum rights_needed needed,
                               struct arena *arena)
{
    const char *use = db_get_text(missing, 0, 0), *create = db_get_text(missing, 0, 1);
    const char *read = db_get_text(missing, 0, 2), *owner = db_get_text(missing, 0, 3);
    if (needed != RIGHTS_TO_READ && owner[0])
        return arena_format(arena,
                            "only the tables' owner can load or drop them: connect as role %s, or "
                            "choose another --schema",
                            owner);
    if (needed == RIGHTS_TO_LOAD && create[0])
        return arena_format(
            arena,
            "name a schema of this role's own with --schema, or have an administrator run `%s`",
            create);
    if (use[0] || read[0])
        return arena_format(arena, "have an administrator run `%s%s%s`", use,
                            use[0] && read[0] ? "; " : "", read);
    return NULL;
}

void *rights_explain(struct db_task *task, enum rights_needed needed)
{
    struct db_error ignored;
    if (strcmp(task->failure.sqlstate, INSUFFICIENT_PRIVILEGE) != 0 ||
        !db_rollback(task->db, task->deadline_ns, &ignored))
        return NULL;
    struct relation_names names = relation_names_of_dataset();
    const struct db_rows *missing =
        db_query(task->db, RIGHTS_SQL_MISSING,
                 DB_VALUES(db_task_schema(task), db_text_array(names.list, OUR_TABLES)),
                 task->deadline_ns, &ignored);
    const char *remedy = missing ? find_remedy(missing, needed, &task->arena) : NULL;
    struct error cause = task->failure.error;
    if (remedy)
        error_set(&task->failure.error, "%s; %s", cause.message, remedy);
    return NULL;
}
