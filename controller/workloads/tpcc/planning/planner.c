#include "controller/workloads/tpcc/planning/planner.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "common/measure/catalog.h"
#include "controller/workloads/tpcc/dataset/dataset.h"
#include "controller/workloads/tpcc/delivery_csv.h"
#include "controller/workloads/tpcc/planning/options.h"
#include "controller/workloads/tpcc/rules.h"

#include <string.h>

#define INSTALL_TIMEOUT_NS (60 * NS_PER_S)
// The number of the random stream from which the run's NURand constants are drawn. It cannot
// collide with the terminals' streams, which count up from 0.
#define CONSTANTS_STREAM UINT64_MAX

enum {
    CONNECTIONS_PER_WAREHOUSE = 2,
    // Raise this revision whenever a change to the transactions' SQL could change a result.
    SQL_REVISION = 3,
};

static void warn_of_tables(const Pb__DatasetInfo *dataset)
{
    const Pb__TableCondition *tables = dataset->tables;
    if (!tables)
        return;
    struct arena arena = {0};
    const char *lack = tpcc_tables_lack(tables, &arena);
    if (lack)
        log_warning("%s. %s", lack, tpcc_tables_remedy(dataset));
    if (tables->n_unlogged > 0)
        log_warning("commits will not be durable, because of unlogged tables or partitions: %s",
                    arena_join(&arena, tables->unlogged, tables->n_unlogged));
    arena_clear(&arena);
}

static bool survey(const void *settings, struct fleet *fleet, Pb__Database *database,
                   struct workload_survey *found, struct error *error)
{
    (void)settings;
    found->dataset = dataset_require(fleet, database, found->units, !database->must_write, error);
    if (!found->dataset)
        return false;
    warn_of_tables(found->dataset);
    database->schema = found->dataset->schema;
    found->units = found->dataset->warehouses;
    return true;
}

static struct connection_demand plan(const void *own_settings, Pb__Header *header,
                                     struct arena *arena)
{
    const struct tpcc_settings *settings = own_settings;
    Pb__Workload *workload = header->workload;
    workload->catalog = tpcc_catalog();
    workload->n_deck = TRANSACTION_TYPES;
    workload->deck = arena_new(arena, TRANSACTION_TYPES, sizeof *workload->deck);
    memcpy(workload->deck, settings->deck, sizeof settings->deck);
    workload->wait_scale = settings->wait_scale;
    workload->sql = (Pb__SqlMode)settings->sql;
    workload->sql_revision = SQL_REVISION;
    workload->isolation = (Pb__Isolation)settings->isolation;
    workload->pin_warehouses = settings->pin_warehouses;
    workload->log_deliveries = settings->delivery_log;

    struct random random = random_stream(workload->seed, CONSTANTS_STREAM);
    workload->c_id = random_between(&random, 0, TPCC_A_CUSTOMER);
    workload->c_item = random_between(&random, 0, TPCC_A_ITEM);
    workload->c_last = tpcc_choose_c_run(&random, header->dataset ? header->dataset->c_load : 0);

    double latency_s = clock_seconds(workload->simulated_latency_ns);
    double waits_s = workload->wait_scale * tpcc_mean_waits_s(workload->deck);
    double terminals = (double)workload->units * TPCC_TERMINALS;
    double busy = waits_s > 0 ? terminals * latency_s / (waits_s + latency_s) : 0;
    return (struct connection_demand){.per_unit = CONNECTIONS_PER_WAREHOUSE,
                                      .busy_when_simulated = busy};
}

static void list_settings(const Pb__Workload *workload, option_visitor *visit, void *context)
{
    char scale[32];
    snprintf(scale, sizeof scale, "%.16g", workload->wait_scale);
    visit(context, "wait-scale", scale);
}

// Creates the stored procedures if the run uses them. It does so on each endpoint, since the nodes
// of a cluster may each keep their own.
static bool install(const void *settings, struct fleet *fleet, const Pb__Database *database,
                    Pb__Workload *workload, bool rehearsal, struct error *error)
{
    (void)settings;
    if (rehearsal)
        workload->sql = PB__SQL_MODE__PIPELINED;
    if (workload->sql != PB__SQL_MODE__PROCEDURES)
        return true;
    Pb__InstallProcedures procedures = PB__INSTALL_PROCEDURES__INIT;
    Pb__Task *task = TASK(INSTALL_PROCEDURES, install_procedures, &procedures);
    task->timeout_ns = INSTALL_TIMEOUT_NS;
    for (; task->endpoint < database->n_endpoints; task->endpoint++) {
        Pb__TaskResult *result =
            fleet_call(fleet, database, task, PB__TASK_RESULT__KIND_PROCEDURES, error);
        if (!result)
            return false;
        if (result->procedures->were_edited)
            log_warning(
                "the orderstorm_ procedures had been edited, and were replaced with the originals");
        message_free(result);
    }
    size_t replicas = catalog_uses_replicas(workload) ? database->n_replicas : 0;
    for (size_t i = 0; i < replicas; i++, task->endpoint++) {
        Pb__TaskResult *result =
            fleet_call(fleet, database, task, PB__TASK_RESULT__KIND__NOT_SET, error);
        if (!result)
            return error_wrap(error, "--replica number %zu", i + 1);
        message_free(result);
    }
    return true;
}

static bool open_log(const void *settings, void **log, const char *folder, const Pb__Header *header,
                     struct error *error)
{
    (void)settings;
    return !header->workload->log_deliveries || (*log = delivery_csv_create(folder, header, error));
}

static bool add_to_log(void *log, const Pb__Report *report, struct error *error)
{
    return report->kind_case != PB__REPORT__KIND_DELIVERIES ||
           delivery_csv_append(log, report->deliveries, error);
}

static bool close_log(void *log, struct error *error)
{
    return delivery_csv_close(log, error);
}

// Whether the group `other` may write to the tables in which the TPC-C group `own` looks for lost
// commits. Another TPC-C group does if it uses the same schema. Scripts may if their text names one
// of those tables, or if `writes_unseen` says that they may write in ways that their text does not
// show, such as through a function.
static bool shares_tables(const Pb__Header *own, const Pb__Header *other, bool writes_unseen)
{
    static const char *const audited[] = {"district",   "oorder",  "new_order",
                                          "order_line", "history", "orders"};
    if (other->dataset)
        return strcmp(own->dataset->schema, other->dataset->schema) == 0;
    for (size_t i = 0; i < ARRAY_LENGTH(audited); i++)
        writes_unseen |= catalog_scripts_mention(other->workload, audited[i]);
    return writes_unseen;
}

const struct workload_planner tpcc_planner = {
    .survey = survey,
    .plan = plan,
    .list_settings = list_settings,
    .install = install,
    .open_log = open_log,
    .add_to_log = add_to_log,
    .close_log = close_log,
    .shares_tables = shares_tables,
};
