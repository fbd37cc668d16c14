// The steps of a load. Each is one transaction, which first checks in the database whether the step
// has already been done, so a step can safely be repeated.
#include "agent/db/rows.h"
#include "agent/workloads/tpcc/dataset/dataset.h"
#include "common/base/sqlstate.h"

#include "agent/db/copy.h"
#include "agent/workloads/tpcc/dataset/condition.h"
#include "agent/workloads/tpcc/dataset/distribution.h"
#include "agent/workloads/tpcc/dataset/lock.h"
#include "agent/workloads/tpcc/dataset/population.h"
#include "agent/workloads/tpcc/dataset/record.h"
#include "agent/workloads/tpcc/dataset/rights.h"
#include "agent/workloads/tpcc/dataset/vacuum.h"
#include "catalog.sql.h"
#include "common/base/bounds.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "record.sql.h"

#include <stdlib.h>

static bool copy_table(struct db_task *task, enum table table, struct population *population,
                       uint64_t *bytes)
{
    const char *sql = arena_format(&task->arena, "COPY {schema}.%s (%s) FROM STDIN (FORMAT binary)",
                                   tables[table].name, table_column_names(table, &task->arena));
    if (!db_copy_begin(task->db, sql, task->deadline_ns, &task->failure))
        return false;
    const struct db_value *fields;
    for (size_t count; (count = population_next(population, &fields)) > 0;)
        if (!db_copy_row(task->db, fields, count, &task->failure))
            return false;
    *bytes += db_copy_bytes(task->db);
    return db_copy_end(task->db, &task->failure);
}

// Loads one warehouse, or the items for warehouse 0. The row that records it as loaded commits
// together with its data, so a warehouse is either complete and recorded, or absent.
static bool load_rows(struct db_task *task, uint64_t seed, uint32_t w_id, uint64_t *bytes)
{
    const struct db_rows *claim =
        db_task_query(task, RECORD_SQL_CLAIM_WAREHOUSE, DB_VALUES(db_int4(w_id)));
    if (!claim || db_row_count(claim) == 0)
        return claim;
    int64_t now_unix_us = db_get_timestamp(claim, 0, 0);
    enum table first = w_id == 0 ? TABLE_ITEM : TABLE_WAREHOUSE;
    enum table last = w_id == 0 ? TABLE_ITEM : TABLE_ORDER_LINE;
    for (enum table table = first; table <= last; table++) {
        struct population *population = population_new(seed, table, w_id, now_unix_us);
        bool copied = copy_table(task, table, population, bytes);
        population_free(population);
        if (!copied)
            return error_wrap(&task->failure.error, "COPY into %s failed", tables[table].name);
    }
    return true;
}

static bool find_index(struct db_task *task, const struct index_definition *index,
                       uint32_t partition, bool *found)
{
    struct relation_name table = partition_name(tables[index->table].name, partition);
    struct relation_name name = partition_name(index->name, partition);
    const struct db_rows *rows =
        db_task_query(task, CATALOG_SQL_INDEX_EXISTS,
                      DB_VALUES(db_task_schema(task), db_text(table.text), db_text(name.text),
                                db_bool(index->primary)));
    *found = rows && db_row_count(rows) > 0;
    return rows;
}

static bool build_index(struct db_task *task, const struct index_definition *index,
                        uint32_t partition)
{
    bool found;
    if (!find_index(task, index, 0, &found) ||
        (!found && partition > 0 && !find_index(task, index, partition, &found)))
        return false;
    if (found)
        return true;
    struct relation_name table = partition_name(tables[index->table].name, partition);
    struct relation_name name = partition_name(index->name, partition);
    if (index->primary)
        return db_task_execute(task, "ALTER TABLE {schema}.%s ADD CONSTRAINT %s PRIMARY KEY (%s)",
                               table.text, name.text, index->columns);
    return db_task_execute(task, "CREATE INDEX %s ON {schema}.%s (%s)", name.text, table.text,
                           index->columns);
}

// Adds the index if some shard lacks it. Citus can only build an index on all shards, so the shards
// that already have it get a duplicate.
static bool repair_shards(struct db_task *task, const struct index_definition *index)
{
    bool lacking = false;
    return condition_find_unindexed_shard(task, index, &lacking) &&
           (!lacking || db_task_execute(task, "CREATE %s INDEX ON {schema}.%s (%s)",
                                        index->primary ? "UNIQUE" : "", tables[index->table].name,
                                        index->columns));
}

// Rebuilds an invalid index, or creates a missing one. If an unsuitable index already has our
// index's name, or is the primary key, it is left in place and ours is created under another name.
static bool repair_index(struct db_task *task, const struct index_definition *index,
                         bool distributed)
{
    bool taken;
    const struct db_rows *rows =
        find_index(task, index, 0, &taken) ? condition_find_unindexed(task, index) : NULL;
    if (!rows)
        return false;
    if (distributed && db_row_count(rows) == 0)
        return repair_shards(task, index);
    struct text sql = {0};
    bool absent = false;
    for (size_t row = 0; row < db_row_count(rows); row++) {
        if (!db_is_null(rows, row, 1))
            text_add(&sql, "REINDEX INDEX {schema}.%s;\n", db_get_text(rows, row, 1));
        else if (taken)
            text_add(&sql, "CREATE %s INDEX ON {schema}.%s (%s);\n", index->primary ? "UNIQUE" : "",
                     db_get_text(rows, row, 0), index->columns);
        else
            absent = true;
    }
    bool repaired = (sql.length == 0 || db_task_script(task, sql.bytes)) &&
                    (!absent || build_index(task, index, 0));
    free(sql.bytes);
    return repaired;
}

static bool add_foreign_key(struct db_task *task, const struct foreign_key_definition *key)
{
    const char *table = tables[key->table].name;
    bool found;
    if (!condition_find_foreign_key(task, key, &found))
        return false;
    if (found)
        return true;
    return db_task_execute(
        task, "ALTER TABLE {schema}.%s ADD CONSTRAINT %s FOREIGN KEY (%s) REFERENCES {schema}.%s",
        table, key->name, key->columns, tables[key->parent].name);
}

// Runs the user's --before-load or --after-load SQL, and sets the record's column `column`_done in
// the same transaction.
static bool run_users_sql(struct db_task *task, const char *sql, const char *column)
{
    return db_task_script(task, "SET LOCAL search_path TO {schema}, public") &&
           db_task_script(task, sql) &&
           db_task_execute(task, "UPDATE {schema}." RECORD_TABLE " SET %s_done = true", column);
}

// Marks the load as finished, after checking that all its work is still there. A server that
// commits asynchronously, or a standby that was promoted, may have lost work that had been
// acknowledged.
static bool finish(struct db_task *task, const struct load_record *record, uint32_t warehouses)
{
    const struct db_rows *gaps =
        db_task_query(task, RECORD_SQL_MISSING, DB_VALUES(db_int4(warehouses), db_int4(1)));
    if (!gaps)
        return false;
    bool whole = db_row_count(gaps) == 0 && !record->after_load_pending;
    for (size_t i = 0; whole && i < INDEXES; i++)
        if (!find_index(task, &indexes[i], 0, &whole))
            return false;
    if (!whole)
        return db_task_refuse(
            task, "the server has lost work that it had confirmed; loading again redoes it");
    return db_task_query(task, RECORD_SQL_FINISH, DB_VALUES(db_int4(warehouses)));
}

static bool counts_warehouses(const Pb__LoadStep *step)
{
    return step->kind == PB__LOAD_STEP__KIND__ROWS || step->kind == PB__LOAD_STEP__KIND__FINISH;
}

static bool read_own_record(struct db_task *task, const Pb__LoadStep *step,
                            struct load_record *record)
{
    bool found = record_read(task, record);
    if (!found && strcmp(task->failure.sqlstate, SQLSTATE_UNDEFINED_TABLE) != 0)
        return false;
    if (!found || record->load_id != step->load_id)
        return db_task_refuse(task,
                              "schema \"%s\" of %s does not hold this load's tables: another "
                              "command dropped or replaced them, or the --db endpoints lead to "
                              "different databases",
                              db_schema(task->db), db_address(task->db));
    if (counts_warehouses(step) && step->number > record->dataset->warehouses)
        return db_task_refuse(task, "another load of schema \"%s\" has already chosen -w %u",
                              db_schema(task->db), record->dataset->warehouses);
    return true;
}

static bool perform(struct db_task *task, const Pb__LoadStep *step,
                    const struct load_record *record, uint64_t *bytes)
{
    switch (step->kind) {
    case PB__LOAD_STEP__KIND__BEFORE_LOAD:
        return !record->before_load_pending || run_users_sql(task, step->sql, "before_load");
    case PB__LOAD_STEP__KIND__ROWS:
        return load_rows(task, record->dataset->seed, step->number, bytes);
    case PB__LOAD_STEP__KIND__INDEX:
        return record_is_finished(record)
                   ? repair_index(task, &indexes[step->number], record->dataset->distributed)
                   : build_index(task, &indexes[step->number], step->partition);
    case PB__LOAD_STEP__KIND__FOREIGN_KEY:
        // Check again, because --before-load may have distributed the tables since the plan was
        // made.
        return !distribution_keeps_foreign_key(record->dataset, &foreign_keys[step->number]) ||
               add_foreign_key(task, &foreign_keys[step->number]);
    case PB__LOAD_STEP__KIND__AFTER_LOAD:
        return !record->after_load_pending || run_users_sql(task, step->sql, "after_load");
    case PB__LOAD_STEP__KIND__FINISH:
        return finish(task, record, step->number);
    default:
        return true; // VACUUM cannot run inside the transaction
    }
}

static bool is_valid(const Pb__LoadStep *step)
{
    static const uint32_t numbers[] = {
        [PB__LOAD_STEP__KIND__BEFORE_LOAD] = 1,
        [PB__LOAD_STEP__KIND__ROWS] = MAX_UNITS + 1,
        [PB__LOAD_STEP__KIND__INDEX] = INDEXES,
        [PB__LOAD_STEP__KIND__FOREIGN_KEY] = FOREIGN_KEYS,
        [PB__LOAD_STEP__KIND__AFTER_LOAD] = 1,
        [PB__LOAD_STEP__KIND__VACUUM] = TABLES,
        [PB__LOAD_STEP__KIND__FINISH] = MAX_UNITS + 1,
    };
    return (size_t)step->kind < ARRAY_LENGTH(numbers) && step->number < numbers[step->kind] &&
           step->partition <= MAX_PARTITIONS;
}

Pb__LoadStepDone *dataset_do_step(struct db_task *task, const Pb__LoadStep *step)
{
    if (!is_valid(step)) {
        db_task_refuse(task, "the controller asked for a step that no load has");
        return NULL;
    }
    Pb__LoadStepDone *done = message_new(&task->arena, &pb__load_step_done__descriptor);
    struct load_record record;
    if (!db_task_begin(task) || !lock_step(task, step) || !read_own_record(task, step, &record) ||
        !perform(task, step, &record, &done->bytes) || !db_task_commit(task))
        return rights_explain(task, RIGHTS_TO_LOAD);
    if (step->kind == PB__LOAD_STEP__KIND__VACUUM && !vacuum_table(task, (enum table)step->number))
        return NULL;
    return done;
}
