#include "agent/workloads/tpcc/dataset/catalog.h"

#include "agent/db/rows.h"
#include "agent/workloads/tpcc/dataset/blockers.h"
#include "agent/workloads/tpcc/dataset/dataset.h"
#include "agent/workloads/tpcc/dataset/distribution.h"
#include "agent/workloads/tpcc/dataset/lock.h"
#include "agent/workloads/tpcc/dataset/record.h"
#include "agent/workloads/tpcc/dataset/rights.h"
#include "agent/workloads/tpcc/transactions/procedures.h"
#include "catalog.sql.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "record.sql.h"

#include <stdio.h>
#include <stdlib.h>

#define OWNER_MARK "Made by orderstorm, which may drop it."
#define SIZE_OF(sql) "WITH relations AS (" CATALOG_SQL_RELATIONS ") " sql

static size_t find_row(const struct db_rows *rows, const char *name)
{
    size_t row = 0;
    while (row < db_row_count(rows) && strcmp(db_get_text(rows, row, 0), name) != 0)
        row++;
    return row;
}

// Returns a message about the tables that lack our comment, or NULL if all have it. `rows` is the
// answer to CATALOG_SQL_SURVEY.
static char *describe_unmarked(struct db_task *task, const struct db_rows *rows)
{
    struct relation_names names = relation_names_of_dataset();
    char *unmarked[OUR_TABLES];
    const char *first = NULL;
    size_t others = 0;
    for (size_t i = 0; i < OUR_TABLES; i++) {
        size_t row = find_row(rows, names.list[i]);
        if (row == db_row_count(rows) || db_get_bool(rows, row, 1))
            continue;
        if (first)
            unmarked[others++] = arena_text(&task->arena, names.list[i]);
        else
            first = db_get_text(rows, row, 2);
    }
    if (!first)
        return NULL;
    return arena_format(
        &task->arena,
        "orderstorm loaded schema \"%s\", but %s lacks the comment that marks it as "
        "orderstorm's, as after a restore without comments, so `load` and `drop` "
        "change nothing there; if it is not a table of your own, run `COMMENT ON "
        "TABLE %s IS '" OWNER_MARK "'`%s%s",
        db_schema(task->db), first, first, others ? ", and the same for " : "",
        others ? arena_join(&task->arena, unmarked, others) : "");
}

bool catalog_read(struct db_task *task, struct schema_contents *contents)
{
    struct relation_names names = relation_names_of_dataset();
    const struct db_rows *rows = db_task_query(
        task, CATALOG_SQL_SURVEY,
        DB_VALUES(db_task_schema(task), db_text_array(names.list, NAMES), db_text(OWNER_MARK)));
    if (!rows)
        return false;
    *contents = (struct schema_contents){0};
    for (size_t i = 0; i < NAMES; i++) {
        size_t row = find_row(rows, names.list[i]);
        if (row == db_row_count(rows)) {
            if (i < OUR_TABLES && !contents->missing)
                contents->missing = names.list[i];
            continue;
        }
        contents->tables += i < TABLES;
        contents->has_record |= i == TABLES;
        if (db_get_bool(rows, row, 1))
            contents->has_ours = true;
        else if (!contents->foreign_name)
            contents->foreign_name = names.list[i];
    }
    if (contents->has_record)
        contents->unmarked = describe_unmarked(task, rows);
    return db_check_reads(task->db, &task->failure);
}

bool catalog_refuse_foreign(struct db_task *task, const struct schema_contents *contents,
                            const char *verb)
{
    if (contents->unmarked)
        return db_task_refuse(task, "%s", contents->unmarked);
    return !contents->foreign_name ||
           db_task_refuse(task,
                          "\"%s\" in schema \"%s\" was not made by orderstorm, so orderstorm will "
                          "not %s it, and changed nothing; choose another --schema, or rename or "
                          "drop it yourself",
                          contents->foreign_name, db_schema(task->db), verb);
}

// This checks first, because CREATE SCHEMA IF NOT EXISTS needs the CREATE privilege even when the
// schema already exists.
static bool create_schema(struct db_task *task)
{
    const struct db_rows *rows =
        db_task_query(task, CATALOG_SQL_SCHEMA_EXISTS, DB_VALUES(db_task_schema(task)));
    return rows && (db_row_count(rows) > 0 || db_task_script(task, "CREATE SCHEMA {schema}"));
}

static void add_table(struct text *sql, const char *name, const char *columns, const char *clause)
{
    text_add(sql, "CREATE TABLE {schema}.%s (%s) %s;\n", name, columns, clause);
    text_add(sql, "COMMENT ON TABLE {schema}.%s IS '" OWNER_MARK "';\n", name);
}

// Partitions are by hash rather than by range, so that warehouses that a later load adds already
// have a partition.
static void add_data_table(struct text *sql, enum table number, const Pb__DatasetInfo *dataset)
{
    const struct table_definition *table = &tables[number];
    uint32_t partitions = table_partitions(number, dataset->partitions);
    char storage[32] = "", partitioning[48] = "";
    if (table->updated && dataset->fillfactor < 100)
        snprintf(storage, sizeof storage, "WITH (fillfactor = %u)", dataset->fillfactor);
    if (partitions > 0)
        snprintf(partitioning, sizeof partitioning, "PARTITION BY HASH (%s)",
                 table->warehouse_column);
    add_table(sql, table->name, table->columns, partitions > 0 ? partitioning : storage);
    for (uint32_t i = 0; i < partitions; i++)
        text_add(sql,
                 "CREATE TABLE {schema}.%s PARTITION OF {schema}.%s "
                 "FOR VALUES WITH (MODULUS %u, REMAINDER %u) %s;\n",
                 partition_name(table->name, i + 1).text, table->name, partitions, i, storage);
}

bool catalog_create(struct db_task *task, const Pb__DatasetInfo *dataset)
{
    struct text sql = {0};
    add_table(&sql, RECORD_TABLE, RECORD_SQL_LOAD_COLUMNS, "");
    add_table(&sql, LOADED_TABLE, RECORD_SQL_LOADED_COLUMNS, "");
    for (enum table table = 0; table < (enum table)TABLES; table++)
        add_data_table(&sql, table, dataset);
    bool created = create_schema(task) && db_task_script(task, sql.bytes) &&
                   (!dataset->distributed || distribution_create(task)) &&
                   record_insert(task, dataset);
    free(sql.bytes);
    return created || error_wrap(&task->failure.error, "cannot create the tables in schema \"%s\"",
                                 db_schema(task->db));
}

// There is no CASCADE, so the drop fails instead of removing someone's view or foreign key that
// depends on the tables.
bool catalog_drop(struct db_task *task)
{
    struct relation_names names = relation_names_of_dataset();
    struct text sql = {0};
    for (size_t i = 0; i < OUR_TABLES; i++)
        text_add(&sql, "%s {schema}.%s", i == 0 ? "DROP TABLE IF EXISTS" : ",", names.list[i]);
    bool dropped = blockers_refuse(task, ACCESS_DROP) &&
                   procedures_drop(task->db, task->deadline_ns, &task->failure) &&
                   db_task_script(task, sql.bytes);
    free(sql.bytes);
    return dropped || error_wrap(&task->failure.error, "cannot drop the tables in schema \"%s\"",
                                 db_schema(task->db));
}

Pb__DatasetDropped *dataset_remove(struct db_task *task)
{
    struct schema_contents contents;
    if (!distribution_require_coordinator(task) || !db_task_begin(task) || !lock_record(task) ||
        !catalog_read(task, &contents) || !catalog_refuse_foreign(task, &contents, "drop") ||
        !lock_out_steps(task) || !catalog_drop(task) || !db_task_commit(task))
        return rights_explain(task, RIGHTS_TO_DROP);
    Pb__DatasetDropped *dropped = message_new(&task->arena, &pb__dataset_dropped__descriptor);
    dropped->schema = arena_text(&task->arena, db_schema(task->db));
    dropped->tables = contents.tables;
    return dropped;
}

bool catalog_size(struct db_task *task, bool distributed, uint64_t *bytes)
{
    struct relation_names names = relation_names_of_dataset();
    const struct db_rows *rows = db_task_query(
        task, distributed ? SIZE_OF(CATALOG_SQL_SIZE_WITH_SHARDS) : SIZE_OF(CATALOG_SQL_SIZE),
        DB_VALUES(db_task_schema(task), db_text_array(names.list, TABLES)));
    if (rows)
        *bytes = (uint64_t)db_get_int(rows, 0, 0);
    return rows;
}
