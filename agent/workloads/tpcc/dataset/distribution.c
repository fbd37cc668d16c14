#include "agent/workloads/tpcc/dataset/distribution.h"

#include "agent/db/citus.h"
#include "agent/db/rows.h"
#include "distribution.sql.h"

bool distribution_read(struct db_task *task, bool *distributed)
{
    enum citus_role role;
    *distributed = false;
    if (!citus_read_role(task, &role))
        return false;
    if (role == CITUS_ABSENT)
        return true;
    struct relation_names names = relation_names_of_dataset();
    const struct db_rows *rows =
        db_task_query(task, DISTRIBUTION_SQL_IS_DISTRIBUTED,
                      DB_VALUES(db_task_schema(task), db_text_array(names.list, TABLES)));
    *distributed = rows && db_row_count(rows) > 0;
    return rows;
}

bool distribution_require_citus(struct db_task *task)
{
    enum citus_role role;
    return citus_read_role(task, &role) &&
           (role != CITUS_ABSENT ||
            db_task_refuse(task,
                           "--distribute needs Citus, and %s does not have that extension, so "
                           "nothing was changed; run `CREATE EXTENSION citus` there and add the "
                           "workers, or leave --distribute out",
                           db_address(task->db)));
}

bool distribution_require_coordinator(struct db_task *task)
{
    enum citus_role role;
    return citus_read_role(task, &role) &&
           (role != CITUS_WORKER ||
            db_task_refuse(task,
                           "%s is a Citus worker, and this needs the coordinator; give that as "
                           "the first --db",
                           db_address(task->db)));
}

static bool replicate(struct db_task *task, const char *name)
{
    return db_task_query(task, DISTRIBUTION_SQL_REPLICATE,
                         DB_VALUES(db_task_schema(task), db_text(name)));
}

static bool distribute(struct db_task *task, const struct table_definition *table)
{
    return db_task_query(
        task, DISTRIBUTION_SQL_DISTRIBUTE,
        DB_VALUES(db_task_schema(task), db_text(table->name), db_text(table->warehouse_column)));
}

// The load's record is replicated to every node, so that a run can connect to any of them.
bool distribution_create(struct db_task *task)
{
    bool done = replicate(task, RECORD_TABLE) && replicate(task, tables[TABLE_ITEM].name);
    for (size_t i = TABLE_WAREHOUSE; done && i < TABLES; i++)
        done = distribute(task, &tables[i]);
    return done;
}

bool distribution_keeps_foreign_key(const Pb__DatasetInfo *dataset,
                                    const struct foreign_key_definition *key)
{
    return dataset->foreign_keys && !(dataset->distributed && key->crosses_warehouses);
}
