// Has an agent plan the load, then dispatches the stages of that plan.
#include "controller/workloads/tpcc/dataset/dataset.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/text.h"

#include <inttypes.h>

// These timeouts only catch a server that is frozen. TCP keepalives notice much sooner if a server
// is gone.
#define ROWS_TIMEOUT_NS (3600 * NS_PER_S)
#define STEP_TIMEOUT_NS (NS_PER_S * 7 * 24 * 3600)

struct dispatched_load {
    const struct load_settings *settings;
    const Pb__LoadPlan *plan;
    struct dispatcher *dispatcher;
    const Pb__LoadStage *stage; // the stage of the load that is under way
    bool has_run_before_load;
};

static char *or_empty(const char *text)
{
    return (char *)(text ? text : "");
}

static Pb__TaskResult *prepare(struct fleet *fleet, const Pb__Database *database,
                               const struct load_settings *settings, struct error *error)
{
    Pb__PrepareLoad wanted = PB__PREPARE_LOAD__INIT;
    wanted.warehouses = (uint32_t)settings->warehouses;
    wanted.replace = settings->replace;
    wanted.seed = settings->seed;
    wanted.seed_given = settings->seed_given;
    wanted.foreign_keys = settings->foreign_keys;
    wanted.distribute = settings->distribute;
    wanted.partitions = (uint32_t)settings->partitions;
    wanted.fillfactor = (uint32_t)settings->fillfactor;
    wanted.before_load = or_empty(settings->before_load.path);
    wanted.after_load = or_empty(settings->after_load.path);
    Pb__TaskResult *result = fleet_call(fleet, database, TASK(PREPARE_LOAD, prepare_load, &wanted),
                                        PB__TASK_RESULT__KIND_LOAD_PLAN, error);
    if (result && result->load_plan->dataset && result->load_plan->dataset->warning[0])
        log_warning("%s", text_make_printable(result->load_plan->dataset->warning, false));
    if (!result || result->load_plan->dataset)
        return result;
    message_free(result);
    error_set(error, "an agent made a plan without a data set; use one version throughout");
    return NULL;
}

static Pb__LoadStep *make_step(const struct dispatched_load *load, Pb__LoadStep from,
                               struct dispatched_task *job, struct arena *arena)
{
    Pb__LoadStep *step = arena_new(arena, 1, sizeof *step);
    *step = from;
    step->load_id = load->plan->load_id;
    job->task.kind_case = PB__TASK__KIND_LOAD_STEP;
    job->task.load_step = step;
    return step;
}

static uint64_t range_length(const Pb__WarehouseRange *range)
{
    return range->last >= range->first ? (uint64_t)range->last - range->first + 1 : 0;
}

static void describe_rows(void *context, uint64_t number, struct dispatched_task *job,
                          struct arena *arena)
{
    const struct dispatched_load *load = context;
    Pb__WarehouseRange *const *range = load->plan->missing;
    for (; number >= range_length(*range); range++)
        number -= range_length(*range);
    Pb__LoadStep *step = make_step(load, (Pb__LoadStep)PB__LOAD_STEP__INIT, job, arena);
    step->kind = PB__LOAD_STEP__KIND__ROWS;
    step->number = (*range)->first + (uint32_t)number;
    job->name = step->number == 0 ? "items" : arena_format(arena, "warehouse %u", step->number);
    job->units = step->number > 0;
}

static bool load_rows(struct dispatched_load *load, struct error *error)
{
    const Pb__LoadPlan *plan = load->plan;
    uint64_t jobs = 0;
    for (size_t i = 0; i < plan->n_missing; i++)
        jobs += range_length(plan->missing[i]);
    if (jobs == 0)
        return true;
    uint64_t total = plan->dataset->warehouses;
    uint64_t left = jobs - (plan->missing[0]->first == 0);
    struct dispatch_stage stage = {
        .progress = {.title = "loading",
                     .units = "warehouses",
                     .total = total,
                     .done = total - left},
        .jobs = jobs,
        .timeout_ns = ROWS_TIMEOUT_NS,
        .result_kind = PB__TASK_RESULT__KIND_LOAD_STEP_DONE,
        .context = load,
        .describe = describe_rows,
    };
    return dispatcher_work(load->dispatcher, &stage, error);
}

static void describe_step(void *context, uint64_t number, struct dispatched_task *job,
                          struct arena *arena)
{
    const struct dispatched_load *load = context;
    Pb__LoadStep *step = make_step(load, *load->stage->steps[number], job, arena);
    if (step->kind == PB__LOAD_STEP__KIND__BEFORE_LOAD)
        step->sql = or_empty(load->settings->before_load.sql);
    if (step->kind == PB__LOAD_STEP__KIND__AFTER_LOAD)
        step->sql = or_empty(load->settings->after_load.sql);
    job->name = step->name;
    job->units = 1;
}

static bool do_stage(struct dispatched_load *load, const Pb__LoadStage *planned,
                     struct error *error)
{
    struct dispatch_stage stage = {
        .progress = {.title = planned->title,
                     .units = planned->units,
                     .total = planned->n_steps > 1 ? planned->n_steps : 0,
                     .uneven = true},
        .jobs = planned->n_steps,
        .timeout_ns = STEP_TIMEOUT_NS,
        .result_kind = PB__TASK_RESULT__KIND_LOAD_STEP_DONE,
        .context = load,
        .describe = describe_step,
    };
    load->stage = planned;
    return dispatcher_work(load->dispatcher, &stage, error);
}

static bool follow_plan(struct dispatched_load *load, struct error *error)
{
    const Pb__LoadPlan *plan = load->plan;
    if (plan->before_rows && !do_stage(load, plan->before_rows, error))
        return false;
    load->has_run_before_load = plan->dataset->before_load[0];
    if (!load_rows(load, error))
        return false;
    for (size_t i = 0; i < plan->n_after_rows; i++)
        if (!do_stage(load, plan->after_rows[i], error))
            return false;
    return true;
}

static void note_skipped_sql(const struct dispatched_load *load)
{
    if (load->settings->before_load.path && !load->plan->before_rows)
        log_info("--before-load has run on these tables and will not run again");
    if (load->settings->after_load.path && !load->plan->after_load_pending)
        log_info("--after-load has run on these tables and will not run again");
}

static void announce(const struct dispatched_load *load)
{
    const Pb__DatasetInfo *dataset = load->plan->dataset;
    if (load->plan->repairing) {
        log_info(
            "Schema \"%s\" has its rows; building the keys, indexes or statistics that it lacks",
            dataset->schema);
        note_skipped_sql(load);
        return;
    }
    log_info("Loading %s warehouse%s into schema \"%s\" with seed %" PRIu64
             ": about %s rows, %s on disk",
             text_count(dataset->warehouses).text, text_plural(dataset->warehouses),
             dataset->schema, dataset->seed, text_count(dataset_rows(dataset->warehouses)).text,
             text_bytes(dataset_bytes(dataset->warehouses, dataset->fillfactor)).text);
    if (!load->plan->created)
        log_info("Carrying on from an earlier load, which left %s of them%s",
                 text_count(load->plan->warehouses_loaded).text,
                 load->settings->replace ? "; to start over instead, run `orderstorm drop` first"
                                         : "");
    note_skipped_sql(load);
}

static void print_options(const Pb__DatasetInfo *dataset)
{
    printf("Seed %" PRIu64 ", C-Load %u, fill factor %u, %s foreign keys", dataset->seed,
           dataset->c_load, dataset->fillfactor, dataset->foreign_keys ? "with" : "no");
    if (dataset->partitions > 0)
        printf(", %u partition%s", dataset->partitions, text_plural(dataset->partitions));
    printf("%s.\n", dataset->distributed ? ", distributed by warehouse" : "");
    if (dataset->distributed && dataset->foreign_keys)
        printf("Left out, since Citus cannot enforce a foreign key that may lead to another "
               "warehouse: order_line to stock, and history to customer.\n");
}

// Returns a sentence that tells the user how to go on after the load has failed.
static const char *advise(const struct dispatched_load *load)
{
    const struct load_settings *settings = load->settings;
    if (load->dispatcher && dispatcher_was_refused(load->dispatcher)) {
        return load->has_run_before_load
                   ? "Remove that cause before you load again. If it lies in the "
                     "--before-load file, which has run, correct that and add --replace."
                   : "Remove that cause before you load again.";
    }
    // Once the SQL file of --before-load or --after-load has run, --replace starts the load over,
    // since the file may have been edited. So advise leaving it out.
    if (settings->replace && (settings->before_load.path || settings->after_load.path))
        return "The same command without --replace carries on from here.";
    return "The same command carries on from here.";
}

static bool carry_out(struct dispatched_load *load, struct fleet *fleet,
                      const Pb__Database *database, struct error *error)
{
    announce(load);
    // In a Citus cluster, load through one endpoint. Only the coordinator may change tables, and
    // each node has advisory locks of its own.
    Pb__Database used = *database;
    if (load->plan->on_citus && used.n_endpoints > 1) {
        used.n_endpoints = 1;
        log_info("Loading through the first --db alone, which is the coordinator");
    }
    load->dispatcher = dispatcher_new(fleet, &used, &load->settings->dispatcher, "load", error);
    bool loaded = load->dispatcher && follow_plan(load, error);
    if (!loaded) {
        struct error cause = *error;
        error_set(error, "%s\nThe load is unfinished. %s", cause.message, advise(load));
    }
    dispatcher_free(load->dispatcher);
    return loaded;
}

// Inspects a Citus cluster after the load. The load used only the first --db, so the others are
// checked now. The user's SQL may also have distributed the tables, so that is read again.
static bool review_cluster(struct fleet *fleet, const Pb__Database *database,
                           Pb__DatasetInfo *planned, struct error *error)
{
    Pb__DatasetInfo *found = dataset_require(fleet, database, 0, false, error);
    if (!found)
        return error_wrap(error, "the rows are loaded");
    planned->distributed = found->distributed;
    message_free(found);
    return true;
}

enum exit_status dataset_load(struct fleet *fleet, const Pb__Database *database,
                              const struct load_settings *settings, struct error *error)
{
    int64_t start_ns = clock_now_ns();
    Pb__TaskResult *result = prepare(fleet, database, settings, error);
    if (!result)
        return STATUS_FAILED;
    struct dispatched_load load = {.settings = settings, .plan = result->load_plan};
    Pb__DatasetInfo *dataset = load.plan->dataset;
    // Check that all endpoints lead to one database. That is needless if the tables were just
    // created, because each step of the load looks for the record of their creation.
    bool one_database =
        load.plan->created ||
        dataset_require_one_database(fleet, database, dataset->schema, 1, false, error);
    text_make_printable(dataset->schema, false);
    bool loaded = one_database && (load.plan->finished || carry_out(&load, fleet, database, error));
    if (loaded && load.plan->on_citus && !load.plan->finished)
        loaded = review_cluster(fleet, database, dataset, error);
    struct short_text warehouses = text_count(dataset->warehouses);
    if (loaded && load.plan->finished)
        printf("Schema \"%s\" already holds %s warehouse%s; --replace reloads them.\n",
               dataset->schema, warehouses.text, text_plural(dataset->warehouses));
    else if (loaded && !settings->quiet)
        printf("%s in %.1f s: schema \"%s\" holds %s warehouse%s.\n",
               load.plan->repairing ? "Repaired" : "Loaded",
               clock_seconds(clock_now_ns() - start_ns), dataset->schema, warehouses.text,
               text_plural(dataset->warehouses));
    if (loaded && !settings->quiet)
        print_options(dataset);
    message_free(result);
    return loaded ? STATUS_DONE : STATUS_FAILED;
}
