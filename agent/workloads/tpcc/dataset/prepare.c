// Plans a load. It decides whether the load starts from nothing, resumes an earlier one, adds
// warehouses or is refused, and lists the steps that remain to be done.
#include "agent/db/rows.h"
#include "agent/workloads/tpcc/dataset/dataset.h"

#include "agent/db/citus.h"
#include "agent/workloads/tpcc/dataset/blockers.h"
#include "agent/workloads/tpcc/dataset/catalog.h"
#include "agent/workloads/tpcc/dataset/condition.h"
#include "agent/workloads/tpcc/dataset/distribution.h"
#include "agent/workloads/tpcc/dataset/lock.h"
#include "agent/workloads/tpcc/dataset/population.h"
#include "agent/workloads/tpcc/dataset/record.h"
#include "agent/workloads/tpcc/dataset/rights.h"
#include "common/base/bounds.h"
#include "common/base/message.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "record.sql.h"

#include <assert.h>
#include <inttypes.h>

enum {
    FULL = 100, // the default fill factor
    MAX_GAPS = 4096,
    MAX_STAGES = 6,
};

static bool create(struct db_task *task, const Pb__PrepareLoad *wanted)
{
    Pb__DatasetInfo dataset = PB__DATASET_INFO__INIT;
    dataset.warehouses = wanted->warehouses;
    dataset.seed = wanted->seed_given ? wanted->seed : (uint32_t)random_unpredictable();
    dataset.c_load = population_c_load(dataset.seed);
    dataset.foreign_keys = wanted->foreign_keys;
    dataset.distributed = wanted->distribute;
    dataset.partitions = wanted->partitions;
    dataset.fillfactor = wanted->fillfactor ? wanted->fillfactor : FULL;
    dataset.before_load = wanted->before_load;
    dataset.after_load = wanted->after_load;
    return catalog_create(task, &dataset);
}

// Returns whether the requested options match those of the existing data. If not, `how` gets words
// that complete the phrase "was loaded", such as "with --seed 7".
static bool options_agree(const Pb__PrepareLoad *wanted, const Pb__DatasetInfo *had,
                          struct error *how)
{
    if (wanted->seed_given && wanted->seed != had->seed)
        return error_set(how, "with --seed %" PRIu64, had->seed);
    if (wanted->foreign_keys && !had->foreign_keys)
        return error_set(how, "without --foreign-keys");
    if (wanted->distribute && !had->distributed)
        return error_set(how, "without --distribute");
    if (wanted->partitions && !had->partitions)
        return error_set(how, "without --partitions");
    if (wanted->partitions && wanted->partitions != had->partitions)
        return error_set(how, "with --partitions %u", had->partitions);
    if (wanted->fillfactor && wanted->fillfactor != had->fillfactor)
        return error_set(how, "with --fillfactor %u", had->fillfactor);
    if (wanted->before_load[0] && !had->before_load[0])
        return error_set(how, "without --before-load");
    if (wanted->after_load[0] && !had->after_load[0])
        return error_set(how, "without --after-load");
    return true;
}

// Returns whether the tables hold an interrupted attempt at exactly this load, so that resuming it
// gives the same result as starting over. That is not so if one of the user's SQL files has already
// run, because it may have been edited since.
static bool is_same_attempt(const Pb__PrepareLoad *wanted, const struct load_record *record)
{
    const Pb__DatasetInfo *had = record->dataset;
    struct error how;
    return record->finished_warehouses == 0 && options_agree(wanted, had, &how) &&
           wanted->warehouses == had->warehouses && wanted->foreign_keys == had->foreign_keys &&
           wanted->partitions == had->partitions && wanted->distribute == had->distributed &&
           (wanted->fillfactor || had->fillfactor == FULL) && !had->before_load[0] &&
           (wanted->after_load[0] ? record->after_load_pending : !had->after_load[0]);
}

static bool must_start_over(struct db_task *task, const Pb__PrepareLoad *wanted,
                            const struct schema_contents *contents)
{
    if (!wanted->replace)
        return false;
    if (contents->missing || !db_task_script(task, "SAVEPOINT reading"))
        return true;
    struct load_record record;
    if (record_read(task, &record))
        return !is_same_attempt(wanted, &record);
    // Reading the record failed. Undo that error, so that this transaction can go on to replace the
    // tables.
    db_task_script(task, "ROLLBACK TO reading");
    return true;
}

// Sets the number of warehouses that the load aims for. It may be lower than an unfinished load's
// earlier target, as long as no warehouse above it has been loaded.
static bool set_warehouses(struct db_task *task, struct load_record *record, uint32_t wanted)
{
    uint32_t target = wanted > record->finished_warehouses ? wanted : record->finished_warehouses;
    if (target < record->dataset->warehouses) {
        struct loaded_warehouses loaded;
        if (!lock_out_steps(task) || !record_count_loaded(task, target, &loaded))
            return false;
        if (loaded.highest > target)
            return db_task_refuse(task,
                                  "schema \"%s\" holds an unfinished load of %u warehouses, which "
                                  "has reached warehouse %u; finish it with -w %u or more, or "
                                  "start over with --replace",
                                  record->dataset->schema, record->dataset->warehouses,
                                  loaded.highest, loaded.highest);
    }
    if (target == record->dataset->warehouses)
        return true;
    record->dataset->warehouses = target;
    return db_task_query(task, RECORD_SQL_SET_WAREHOUSES, DB_VALUES(db_int4(target)));
}

static bool take_up(struct db_task *task, const Pb__PrepareLoad *wanted,
                    const struct schema_contents *contents, struct load_record *record)
{
    const char *schema = db_schema(task->db);
    if (contents->missing)
        return db_task_refuse(
            task, "the table \"%s\" is missing from schema \"%s\"; start over with --replace",
            contents->missing, schema);
    if (!record_read(task, record))
        return false;
    struct error how;
    if (!options_agree(wanted, record->dataset, &how))
        return db_task_refuse(task,
                              "schema \"%s\" was loaded %s; leave that option out to keep the "
                              "data, or start over with --replace",
                              schema, how.message);
    if ((record->before_load_pending && !wanted->before_load[0]) ||
        (record->after_load_pending && !wanted->after_load[0]))
        return db_task_refuse(task,
                              "the unfinished load of schema \"%s\" has your SQL still to run; "
                              "finish it with `%s`, or start over with --replace",
                              schema, record_finishing_command(task, record));
    return set_warehouses(task, record, wanted->warehouses);
}

struct load_planner {
    struct arena *arena;
    Pb__LoadPlan *plan;
    Pb__LoadStage *stage;
};

static bool find_missing(struct db_task *task, Pb__LoadPlan *plan)
{
    uint32_t warehouses = plan->dataset->warehouses;
    const struct db_rows *rows =
        db_task_query(task, RECORD_SQL_MISSING, DB_VALUES(db_int4(warehouses), db_int4(MAX_GAPS)));
    if (!rows)
        return false;
    plan->n_missing = db_row_count(rows);
    plan->missing = arena_new(&task->arena, plan->n_missing, sizeof(Pb__WarehouseRange *));
    for (size_t i = 0; i < plan->n_missing; i++) {
        Pb__WarehouseRange *range = message_new(&task->arena, &pb__warehouse_range__descriptor);
        range->first = (uint32_t)db_get_int(rows, i, 0);
        range->last = i + 1 < MAX_GAPS ? (uint32_t)db_get_int(rows, i, 1) : warehouses;
        plan->missing[i] = range;
    }
    return true;
}

static Pb__LoadStage *new_stage(struct load_planner *planner, const char *title, const char *units,
                                size_t max_steps)
{
    Pb__LoadStage *stage = message_new(planner->arena, &pb__load_stage__descriptor);
    stage->title = arena_text(planner->arena, title);
    stage->units = arena_text(planner->arena, units);
    stage->steps = arena_new(planner->arena, max_steps, sizeof(Pb__LoadStep *));
    return planner->stage = stage;
}

static void begin_stage(struct load_planner *planner, const char *title, const char *units,
                        size_t max_steps)
{
    planner->plan->after_rows[planner->plan->n_after_rows++] =
        new_stage(planner, title, units, max_steps);
}

static void add_step(struct load_planner *planner, Pb__LoadStep__Kind kind, uint32_t number,
                     uint32_t partition, const char *name)
{
    Pb__LoadStep *step = message_new(planner->arena, &pb__load_step__descriptor);
    step->kind = kind;
    step->number = number;
    step->partition = partition;
    step->name = arena_text(planner->arena, partition_name(name, partition).text);
    planner->stage->steps[planner->stage->n_steps++] = step;
}

// The partitions' indexes are built first, in parallel. Creating the index on the partitioned table
// then only attaches them.
static void plan_indexes(struct load_planner *planner, uint32_t partitions)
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

static void plan_stages(struct load_planner *planner, const struct load_record *record)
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
    // Vacuum before adding the foreign keys, so that validating them can use statistics and
    // index-only scans.
    begin_stage(planner, "vacuuming", "tables", TABLES);
    for (size_t i = 0; i < TABLES; i++)
        add_step(planner, PB__LOAD_STEP__KIND__VACUUM, largest_first[i], 0,
                 tables[largest_first[i]].name);
    if (dataset->foreign_keys) {
        begin_stage(planner, "adding foreign keys", "keys", FOREIGN_KEYS);
        for (uint32_t i = 0; i < FOREIGN_KEYS; i++)
            if (distribution_keeps_foreign_key(dataset, &foreign_keys[i]))
                add_step(planner, PB__LOAD_STEP__KIND__FOREIGN_KEY, i, 0, foreign_keys[i].name);
    }
    if (record->after_load_pending) {
        begin_stage(planner, "running your SQL", "files", 1);
        add_step(planner, PB__LOAD_STEP__KIND__AFTER_LOAD, 0, 0, "--after-load");
    }
    begin_stage(planner, "finishing", "records", 1);
    add_step(planner, PB__LOAD_STEP__KIND__FINISH, dataset->warehouses, 0, "the load's record");
}

// For a load that has already finished, plans the steps that restore missing indexes, statistics
// and foreign keys. If the catalog cannot be read, no repair is planned.
static void plan_repairs(struct db_task *task, Pb__LoadPlan *plan)
{
    struct table_faults faults;
    if (!condition_read(task, plan->dataset, &faults))
        return;
    struct load_planner planner = {.arena = &task->arena, .plan = plan};
    plan->after_rows = arena_new(&task->arena, MAX_STAGES, sizeof(Pb__LoadStage *));
    begin_stage(&planner, "indexing", "indexes", INDEXES);
    for (uint32_t i = 0; i < INDEXES; i++)
        if (faults.index_missing[i])
            add_step(&planner, PB__LOAD_STEP__KIND__INDEX, i, 0, indexes[i].name);
    plan->n_after_rows -= planner.stage->n_steps == 0;
    begin_stage(&planner, "vacuuming", "tables", TABLES);
    for (uint32_t i = 0; i < TABLES; i++)
        if (faults.unanalyzed[i])
            add_step(&planner, PB__LOAD_STEP__KIND__VACUUM, i, 0, tables[i].name);
    plan->n_after_rows -= planner.stage->n_steps == 0;
    begin_stage(&planner, "adding foreign keys", "keys", FOREIGN_KEYS);
    for (uint32_t i = 0; i < FOREIGN_KEYS; i++)
        if (faults.foreign_key_missing[i])
            add_step(&planner, PB__LOAD_STEP__KIND__FOREIGN_KEY, i, 0, foreign_keys[i].name);
    plan->n_after_rows -= planner.stage->n_steps == 0;
    plan->repairing = plan->n_after_rows > 0;
    plan->finished = !plan->repairing;
    plan->dataset->tables = condition_message(&faults, &task->arena);
}

static Pb__LoadPlan *plan_load(struct db_task *task, const struct load_record *record)
{
    assert(record->dataset);
    Pb__LoadPlan *plan = message_new(&task->arena, &pb__load_plan__descriptor);
    plan->load_id = record->load_id;
    plan->dataset = record->dataset;
    plan->finished = record_is_finished(record);
    if (plan->finished)
        return plan;
    struct loaded_warehouses loaded;
    if (!record_count_loaded(task, plan->dataset->warehouses, &loaded) || !find_missing(task, plan))
        return NULL;
    plan->warehouses_loaded = loaded.count;
    plan->after_load_pending = record->after_load_pending;
    plan_stages(&(struct load_planner){.arena = &task->arena, .plan = plan}, record);
    return plan;
}

static bool validate(struct db_task *task, const Pb__PrepareLoad *wanted)
{
    return (wanted->warehouses >= 1 && wanted->warehouses <= MAX_UNITS &&
            wanted->partitions <= MAX_PARTITIONS && wanted->fillfactor <= FULL) ||
           db_task_refuse(task, "the controller asked for a load that is out of bounds");
}

static Pb__LoadPlan *prepare_load(struct db_task *task, const Pb__PrepareLoad *wanted)
{
    struct schema_contents contents;
    if (!validate(task, wanted) || !distribution_require_coordinator(task) ||
        (wanted->distribute && !distribution_require_citus(task)) || !db_task_begin(task) ||
        !lock_record(task) || !catalog_read(task, &contents) ||
        !catalog_refuse_foreign(task, &contents, "write to"))
        return NULL;
    bool replacing = contents.has_ours && must_start_over(task, wanted, &contents);
    if (replacing && !(lock_out_steps(task) && catalog_drop(task)))
        return NULL;
    bool creating = replacing || !contents.has_ours;
    struct load_record record = {0};
    if (creating ? !create(task, wanted) || !record_read(task, &record)
                 : !take_up(task, wanted, &contents, &record))
        return NULL;
    Pb__LoadPlan *plan = plan_load(task, &record);
    enum citus_role role;
    if (!plan || !citus_read_role(task, &role) || !db_task_commit(task))
        return NULL;
    plan->on_citus = role != CITUS_ABSENT;
    plan->created = creating;
    if (plan->finished)
        plan_repairs(task, plan);
    return plan;
}

Pb__LoadPlan *dataset_prepare_load(struct db_task *task, const Pb__PrepareLoad *wanted)
{
    if (!blockers_refuse(task, ACCESS_READ))
        return NULL;
    Pb__LoadPlan *plan = prepare_load(task, wanted);
    // A session that blocks only writes gets a warning instead of an error, because the load's
    // steps can wait for it.
    char *blocker = plan ? blockers_describe(task, ACCESS_WRITE) : NULL;
    if (blocker)
        plan->dataset->warning = blocker;
    return plan ? plan : rights_explain(task, RIGHTS_TO_LOAD);
}
