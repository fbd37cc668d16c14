#include "agent/db/rows.h"
#include "agent/workloads/tpcc/dataset/dataset.h"

#include "agent/db/citus.h"
#include "agent/workloads/tpcc/dataset/blockers.h"
#include "agent/workloads/tpcc/dataset/catalog.h"
#include "agent/workloads/tpcc/dataset/condition.h"
#include "agent/workloads/tpcc/dataset/distribution.h"
#include "agent/workloads/tpcc/dataset/record.h"
#include "agent/workloads/tpcc/dataset/rights.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "common/base/bounds.h"
#include "common/base/message.h"

#include <inttypes.h>

enum {
    OTHER_TOOLS_C_LOAD = 157 // NURand's constant for last names in BenchBase and YDB's client
};

static bool require_tables(struct db_task *task, const struct schema_contents *contents)
{
    const char *schema = db_schema(task->db);
    if (contents->tables == 0 && !contents->has_ours)
        return db_task_refuse(task,
                              "schema \"%s\" of %s has no TPC-C tables; load them with `orderstorm "
                              "load --db DB -w N`, or name another --db or --schema",
                              schema, db_address(task->db));
    if (contents->has_ours && contents->missing)
        return db_task_refuse(task,
                              "the table \"%s\" is missing from schema \"%s\"; reload with "
                              "`orderstorm load --db DB -w N --replace`",
                              contents->missing, schema);
    if (contents->tables < TABLES)
        return db_task_refuse(task,
                              "schema \"%s\" has only some of the TPC-C tables: \"%s\" is missing; "
                              "load into another --schema with `orderstorm load --db DB -w N`",
                              schema, contents->missing);
    return true;
}

static Pb__DatasetInfo *read_ours(struct db_task *task)
{
    struct load_record record;
    if (!record_read(task, &record))
        return NULL;
    if (record_is_finished(&record))
        return record.dataset;
    struct loaded_warehouses loaded;
    if (distribution_require_coordinator(task) &&
        record_count_loaded(task, record.dataset->warehouses, &loaded))
        db_task_refuse(task,
                       "the load of schema \"%s\" is unfinished: %u of %u warehouses are there%s; "
                       "finish it with `%s`",
                       record.dataset->schema, loaded.count, record.dataset->warehouses,
                       loaded.count == record.dataset->warehouses ? ", but later steps remain" : "",
                       record_finishing_command(task, &record));
    return NULL;
}

// Describes tables that another tool loaded. The number of warehouses is taken to be the highest
// w_id; `orderstorm check` reports any that are missing below it.
static Pb__DatasetInfo *read_other_tools(struct db_task *task)
{
    // Require Citus's coordinator, because a worker cannot tell whether the coordinator has our
    // record of the load.
    bool distributed;
    if (!distribution_require_coordinator(task) || !distribution_read(task, &distributed))
        return NULL;
    const struct db_rows *rows =
        db_task_query(task, "SELECT max(w_id) FROM {schema}.warehouse", DB_NO_VALUES);
    if (!rows)
        return NULL;
    int64_t warehouses = db_get_int(rows, 0, 0);
    if (warehouses < 1 || warehouses > MAX_UNITS) {
        db_task_refuse(task,
                       "another tool made the tables in schema \"%s\", and they hold no usable "
                       "warehouses; finish its load, or load into another --schema with "
                       "`orderstorm load --db DB -w N`",
                       db_schema(task->db));
        return NULL;
    }
    Pb__DatasetInfo *dataset = message_new(&task->arena, &pb__dataset_info__descriptor);
    dataset->schema = arena_text(&task->arena, db_schema(task->db));
    dataset->warehouses = (uint32_t)warehouses;
    dataset->c_load = OTHER_TOOLS_C_LOAD;
    dataset->distributed = distributed;
    return dataset;
}

static Pb__DatasetInfo *inspect(struct db_task *task)
{
    struct schema_contents contents;
    if (!catalog_read(task, &contents) || !require_tables(task, &contents))
        return NULL;
    Pb__DatasetInfo *dataset = contents.has_record ? read_ours(task) : read_other_tools(task);
    if (!dataset)
        return NULL;
    enum citus_role role; // a Citus worker never has the comments, so do not warn there
    if (contents.unmarked && citus_read_role(task, &role) && role != CITUS_WORKER)
        dataset->warning = contents.unmarked;
    const struct db_rows *rows = db_task_query(
        task, "SELECT greatest(sum(d_next_o_id - 3001), 0) FROM {schema}.district", DB_NO_VALUES);
    if (!rows)
        return NULL;
    dataset->orders_since_load = (uint64_t)db_get_int(rows, 0, 0);
    if (!db_check_reads(task->db, &task->failure))
        return NULL;
    // If these queries fail, the size and the tables' condition are simply left unknown.
    catalog_size(task, dataset->distributed, &dataset->size_bytes);
    struct table_faults faults;
    if (condition_read(task, dataset, &faults))
        dataset->tables = condition_message(&faults, &task->arena);
    return dataset;
}

Pb__DatasetInfo *dataset_inspect(struct db_task *task, bool to_write)
{
    if (!blockers_refuse(task, to_write ? ACCESS_WRITE : ACCESS_READ))
        return NULL;
    Pb__DatasetInfo *dataset = inspect(task);
    return dataset ? dataset : rights_explain(task, RIGHTS_TO_READ);
}
