#include "controller/workloads/tpcc/dataset/dataset.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "common/tpcc/tpcc.h"

#define COMPARE_TIMEOUT_NS (60 * NS_PER_S)

// The size of one warehouse's data, except for ITEM_BYTES, since there is only one item table. The
// bytes were measured on PostgreSQL 15.
enum {
    ROWS = 1 + 10 + 100000 + 3 * 30000 + 9000 + 300000,
    UPDATED_TABLE_BYTES = 84500000, // the tables to which --fillfactor applies
    OTHER_BYTES = 19000000,
    ITEM_BYTES = 12700000,
};

static bool suffices(const Pb__DatasetInfo *dataset, uint32_t warehouses, struct error *error)
{
    if (dataset->warehouses < 1 || dataset->warehouses > MAX_UNITS)
        return error_set(error, "an agent described a data set that cannot be");
    if (warehouses <= dataset->warehouses)
        return true;
    return error_set(
        error, "schema \"%s\" holds %u warehouse%s, not %u; ask for fewer with -w, or %s",
        dataset->schema, dataset->warehouses, text_plural(dataset->warehouses), warehouses,
        dataset->ours ? "add the rest with `orderstorm load --db DB -w N`"
                      : "load more with the tool that loaded these");
}

bool dataset_require_one_database(struct fleet *fleet, const Pb__Database *database, char *schema,
                                  uint32_t warehouse, bool accepts_copies, struct error *error)
{
    Pb__Database resolved = *database;
    resolved.schema = schema;
    Pb__CompareEndpoints request = PB__COMPARE_ENDPOINTS__INIT;
    request.warehouse = warehouse;
    request.accepts_copies = accepts_copies;
    Pb__Task *task = TASK(COMPARE_ENDPOINTS, compare_endpoints, &request);
    task->timeout_ns = COMPARE_TIMEOUT_NS;
    for (request.other = 1; request.other < database->n_endpoints + database->n_replicas;
         request.other++) {
        Pb__TaskResult *result =
            fleet_call(fleet, &resolved, task, PB__TASK_RESULT__KIND__NOT_SET, error);
        if (!result)
            return false;
        message_free(result);
    }
    return true;
}

Pb__DatasetInfo *dataset_require(struct fleet *fleet, const Pb__Database *database,
                                 uint32_t warehouses, bool accepts_copies, struct error *error)
{
    Pb__Task *task =
        TASK(INSPECT_DATASET, inspect_dataset, &(Pb__InspectDataset)PB__INSPECT_DATASET__INIT);
    Pb__TaskResult *result =
        fleet_call(fleet, database, task, PB__TASK_RESULT__KIND_DATASET, error);
    Pb__DatasetInfo *dataset = NULL;
    if (result && suffices(result->dataset, warehouses, error) &&
        dataset_require_one_database(fleet, database, result->dataset->schema,
                                     result->dataset->warehouses, accepts_copies, error))
        dataset = message_clone(&result->dataset->base);
    if (dataset && dataset->warning[0])
        log_warning("%s", text_make_printable(dataset->warning, false));
    message_free(result);
    return dataset;
}

uint64_t dataset_rows(uint32_t warehouses)
{
    return TPCC_ITEMS + (uint64_t)warehouses * ROWS;
}

uint64_t dataset_bytes(uint32_t warehouses, uint32_t fillfactor)
{
    uint64_t updated = UINT64_C(100) * UPDATED_TABLE_BYTES / (fillfactor ? fillfactor : 100);
    return ITEM_BYTES + warehouses * (updated + OTHER_BYTES);
}

enum exit_status dataset_drop(struct fleet *fleet, const Pb__Database *database,
                              struct error *error)
{
    Pb__Task *task = TASK(DROP_DATASET, drop_dataset, &(Pb__DropDataset)PB__DROP_DATASET__INIT);
    Pb__TaskResult *result =
        fleet_call(fleet, database, task, PB__TASK_RESULT__KIND_DROPPED, error);
    if (!result)
        return STATUS_FAILED;
    uint32_t tables = result->dropped->tables;
    const char *schema = text_make_printable(result->dropped->schema, false);
    if (tables == 0)
        printf("Schema \"%s\" has no TPC-C tables to drop.\n", schema);
    else
        printf("Dropped %u table%s from schema \"%s\".\n", tables, text_plural(tables), schema);
    message_free(result);
    return STATUS_DONE;
}
