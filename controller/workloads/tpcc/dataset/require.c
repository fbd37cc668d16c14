#include "controller/workloads/tpcc/dataset/dataset.h"

#include "common/base/bounds.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "controller/fleet/dispatcher.h"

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

Pb__DatasetInfo *dataset_require(struct fleet *fleet, const Pb__Database *database,
                                 uint32_t warehouses, struct error *error)
{
    Pb__InspectDataset inspect = PB__INSPECT_DATASET__INIT;
    Pb__Task task = PB__TASK__INIT;
    task.kind_case = PB__TASK__KIND_INSPECT_DATASET;
    task.inspect_dataset = &inspect;
    Pb__TaskResult *result =
        dispatcher_call(fleet, database, &task, PB__TASK_RESULT__KIND_DATASET, error);
    Pb__DatasetInfo *dataset = NULL;
    if (result && suffices(result->dataset, warehouses, error))
        dataset = message_clone(&result->dataset->base);
    message_free(result);
    return dataset;
}
