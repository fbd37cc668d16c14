#include "agent/workloads/tpcc/dataset/plan.h"

#include "agent/workloads/tpcc/dataset/tables.h"
#include "common/base/message.h"
#include "record.sql.h"

enum {
    MAX_GAPS = 4096,
    MAX_STAGES = 6,
};

struct planner {
    struct arena *arena;
    Pb__LoadPlan *plan;
    Pb__LoadStage *stage;
};

static bool find_missing(struct session *session, Pb__LoadPlan *plan)
{
    uint32_t warehouses = plan->dataset->warehouses;
    const struct db_rows *rows = session_query(session, RECORD_SQL_MISSING,
                                               DB_VALUES(db_int4(warehouses), db_int4(MAX_GAPS)));
    if (!rows)
        return false;
    plan->n_missing = db_row_count(rows);
    plan->missing = arena_new(&session->arena, plan->n_missing, sizeof(Pb__WarehouseRange *));
    for (size_t i = 0; i < plan->n_missing; i++) {
        Pb__WarehouseRange *range = message_new(&session->arena, &pb__warehouse_range__descriptor);
        range->first = (uint32_t)db_get_int(rows, i, 0);
        range->last = i + 1 < MAX_GAPS ? (uint32_t)db_get_int(rows, i, 1) : warehouses;
        plan->missing[i] = range;
    }
    return true;
}

static Pb__LoadStage *new_stage(struct planner *planner, const char *title, const char *units,
                                size_t max_steps)
{
    Pb__LoadStage *stage = message_new(planner->arena, &pb__load_stage__descriptor);
    stage->title = arena_text(planner->arena, title);
    stage->units = arena_text(planner->arena, units);
    stage->steps = arena_new(planner->arena, max_steps, sizeof(Pb__LoadStep *));
    return planner->stage = stage;
}

static void begin_stage(struct planner *planner, const char *title, const char *units,
                        size_t max_steps)
{
    planner->plan->after_rows[planner->plan->n_after_rows++] =
        new_stage(planner, title, units, max_steps);
}

static void add_step(struct planner *planner, Pb__LoadStep__Kind kind, uint32_t number,
                     uint32_t partition, const char *name)
{
    Pb__LoadStep *step = message_new(planner->arena, &pb__load_step__descriptor);
    step->kind = kind;
    step->number = number;
    step->partition = partition;
    step->name = arena_text(planner->arena, partition_name(name, partition).text);
    planner->stage->steps[planner->stage->n_steps++] = step;
}

// A partitioned table's index adopts those that its partitions have, which can be built at once.
static void plan_indexes(struct planner *planner, uint32_t partitions)
{
    if (partitions > 0) {
        begin_stage(planner, "indexing partitions", "indexes", (size_t)INDEXES * partitions);
        for (uint32_t i = 0; i < INDEXES; i++)
            for (uint32_t p = 1; p <= table_partitions(indexes[i].table, partitions); p++)
                add_step(planner, PB__LOAD_STEP__KIND__INDEX, i, p, indexes[i].name);
    }
    begin_stage(planner, "indexing", "indexes", INDEXES);
    for (uint32_t i = 0; i < INDEXES; i++)
        add_step(planner, PB__LOAD_STEP__KIND__INDEX, i, 0, indexes[i].name);
}

static void plan_stages(struct planner *planner, const struct load_record *record)
{
    static const enum table largest_first[TABLES] = {
        TABLE_ORDER_LINE, TABLE_STOCK, TABLE_CUSTOMER, TABLE_HISTORY,   TABLE_ORDER,
        TABLE_NEW_ORDER,  TABLE_ITEM,  TABLE_DISTRICT, TABLE_WAREHOUSE,
    };
    const Pb__DatasetInfo *dataset = record->dataset;
    if (record->before_load_pending) {
        planner->plan->before_rows = new_stage(planner, "running your SQL", "files", 1);
        add_step(planner, PB__LOAD_STEP__KIND__BEFORE_LOAD, 0, 0, "--before-load");
    }
    planner->plan->after_rows = arena_new(planner->arena, MAX_STAGES, sizeof(Pb__LoadStage *));
    plan_indexes(planner, dataset->partitions);
    // First, so that the foreign keys are validated with statistics and from indexes alone.
    begin_stage(planner, "vacuuming", "tables", TABLES);
    for (size_t i = 0; i < TABLES; i++)
        add_step(planner, PB__LOAD_STEP__KIND__VACUUM, largest_first[i], 0,
                 tables[largest_first[i]].name);
    if (dataset->foreign_keys) {
        begin_stage(planner, "adding foreign keys", "keys", FOREIGN_KEYS);
        for (uint32_t i = 0; i < FOREIGN_KEYS; i++)
            add_step(planner, PB__LOAD_STEP__KIND__FOREIGN_KEY, i, 0, foreign_keys[i].name);
    }
    if (record->after_load_pending) {
        begin_stage(planner, "running your SQL", "files", 1);
        add_step(planner, PB__LOAD_STEP__KIND__AFTER_LOAD, 0, 0, "--after-load");
    }
    begin_stage(planner, "finishing", "records", 1);
    add_step(planner, PB__LOAD_STEP__KIND__FINISH, dataset->warehouses, 0, "the load's record");
}

Pb__LoadPlan *plan_load(struct session *session, const struct load_record *record)
{
    Pb__LoadPlan *plan = message_new(&session->arena, &pb__load_plan__descriptor);
    plan->load_id = record->load_id;
    plan->dataset = record->dataset;
    plan->finished = record_is_finished(record);
    if (plan->finished)
        return plan;
    struct loaded_warehouses loaded;
    if (!record_count_loaded(session, plan->dataset->warehouses, &loaded) ||
        !find_missing(session, plan))
        return NULL;
    plan->warehouses_loaded = loaded.count;
    plan->after_load_pending = record->after_load_pending;
    plan_stages(&(struct planner){.arena = &session->arena, .plan = plan}, record);
    return plan;
}
