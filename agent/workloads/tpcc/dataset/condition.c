#include "agent/workloads/tpcc/dataset/condition.h"

#include "agent/db/rows.h"
#include "agent/workloads/tpcc/dataset/distribution.h"
#include "catalog.sql.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "condition.sql.h"

#define OVER_LEAVES(sql) "WITH leaves AS (" CONDITION_SQL_LEAVES ") " sql
#define STORAGE_WHERE(fault) \
    "SELECT FROM (" CONDITION_SQL_STORAGE ") AS storage (unlogged, unanalyzed) WHERE " fault

// Runs `sql` on the table's Citus shards. Sets `*found` to true if it returns a row for any of
// them, and otherwise leaves it unchanged.
static bool search_shards(struct db_task *task, enum table table, const char *sql,
                          const struct index_definition *index, bool *found)
{
    const struct db_rows *rows = db_task_query(
        task, OVER_LEAVES(CONDITION_SQL_ON_SHARDS),
        DB_VALUES(db_task_schema(task), db_text(tables[table].name), db_text(sql),
                  db_text(index ? index->columns : ""),
                  db_int4(index ? index->equality_columns : 0), db_bool(index && index->primary)));
    if (!rows)
        return false;
    *found |= db_get_bool(rows, 0, 1);
    return db_get_bool(rows, 0, 0) ||
           db_task_refuse(task, "a node of the cluster did not answer about its shards of %s",
                          tables[table].name);
}

bool condition_find_unindexed_shard(struct db_task *task, const struct index_definition *index,
                                    bool *found)
{
    return search_shards(task, index->table, CONDITION_SQL_UNINDEXED, index, found);
}

// On Citus, the table itself is empty and the data is in its shards, so this checks the shards too.
static bool add_faults_of_shards(struct db_task *task, struct table_faults *faults)
{
    for (enum table i = 0; i < (enum table)TABLES; i++)
        if (!search_shards(task, i, STORAGE_WHERE("unlogged"), NULL, &faults->unlogged[i]) ||
            !search_shards(task, i, STORAGE_WHERE("unanalyzed"), NULL, &faults->unanalyzed[i]))
            return false;
    for (size_t i = 0; i < INDEXES; i++)
        if (!condition_find_unindexed_shard(task, &indexes[i], &faults->index_missing[i]))
            return false;
    return true;
}

const struct db_rows *condition_find_unindexed(struct db_task *task,
                                               const struct index_definition *index)
{
    return db_task_query(task, OVER_LEAVES(CONDITION_SQL_UNINDEXED),
                         DB_VALUES(db_task_schema(task), db_text(tables[index->table].name),
                                   db_text(index->columns), db_int4(index->equality_columns),
                                   db_bool(index->primary)));
}

bool condition_find_foreign_key(struct db_task *task, const struct foreign_key_definition *key,
                                bool *found)
{
    const struct db_rows *rows = db_task_query(
        task, CATALOG_SQL_CONSTRAINT_EXISTS,
        DB_VALUES(db_task_schema(task), db_text(tables[key->table].name), db_text(key->name)));
    *found = rows && db_row_count(rows) > 0;
    return rows;
}

bool condition_read(struct db_task *task, const Pb__DatasetInfo *dataset,
                    struct table_faults *faults)
{
    *faults = (struct table_faults){0};
    for (size_t i = 0; i < TABLES; i++) {
        const struct db_rows *rows =
            db_task_query(task, OVER_LEAVES(CONDITION_SQL_STORAGE),
                          DB_VALUES(db_task_schema(task), db_text(tables[i].name)));
        if (!rows)
            return false;
        faults->unlogged[i] = db_get_bool(rows, 0, 0);
        faults->unanalyzed[i] = db_get_bool(rows, 0, 1);
    }
    for (size_t i = 0; i < INDEXES; i++) {
        const struct db_rows *rows = condition_find_unindexed(task, &indexes[i]);
        if (!rows)
            return false;
        faults->index_missing[i] = db_row_count(rows) > 0;
    }
    for (size_t i = 0; i < FOREIGN_KEYS; i++) {
        if (!distribution_keeps_foreign_key(dataset, &foreign_keys[i]))
            continue;
        bool found;
        if (!condition_find_foreign_key(task, &foreign_keys[i], &found))
            return false;
        faults->foreign_key_missing[i] = !found;
    }
    return (!dataset->distributed || add_faults_of_shards(task, faults)) &&
           db_check_reads(task->db, &task->failure);
}

Pb__TableCondition *condition_message(const struct table_faults *faults, struct arena *arena)
{
    Pb__TableCondition *message = message_new(arena, &pb__table_condition__descriptor);
    message->unlogged = arena_new(arena, TABLES, sizeof(char *));
    message->unanalyzed = arena_new(arena, TABLES, sizeof(char *));
    message->missing_indexes = arena_new(arena, INDEXES + FOREIGN_KEYS, sizeof(char *));
    for (size_t i = 0; i < TABLES; i++) {
        if (faults->unlogged[i])
            message->unlogged[message->n_unlogged++] = arena_text(arena, tables[i].name);
        if (faults->unanalyzed[i])
            message->unanalyzed[message->n_unanalyzed++] = arena_text(arena, tables[i].name);
    }
    for (size_t i = 0; i < INDEXES; i++)
        if (faults->index_missing[i])
            message->missing_indexes[message->n_missing_indexes++] =
                arena_format(arena, "%s (%s)", tables[indexes[i].table].name, indexes[i].columns);
    for (size_t i = 0; i < FOREIGN_KEYS; i++)
        if (faults->foreign_key_missing[i])
            message->missing_indexes[message->n_missing_indexes++] =
                arena_text(arena, foreign_keys[i].name);
    return message;
}
