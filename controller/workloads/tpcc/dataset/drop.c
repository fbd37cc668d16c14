#include "controller/workloads/tpcc/dataset/dataset.h"

#include "common/base/message.h"
#include "common/base/text.h"
#include "controller/fleet/dispatcher.h"

enum exit_status dataset_drop(struct fleet *fleet, const Pb__Database *database,
                              struct error *error)
{
    Pb__DropDataset drop = PB__DROP_DATASET__INIT;
    Pb__Task task = PB__TASK__INIT;
    task.kind_case = PB__TASK__KIND_DROP_DATASET;
    task.drop_dataset = &drop;
    Pb__TaskResult *result =
        dispatcher_call(fleet, database, &task, PB__TASK_RESULT__KIND_DROPPED, error);
    if (!result)
        return dispatcher_failure_status();
    uint32_t tables = result->dropped->tables;
    const char *schema = text_make_printable(result->dropped->schema, false);
    if (tables == 0)
        printf("Schema \"%s\" has no TPC-C tables to drop.\n", schema);
    else
        printf("Dropped %u table%s from schema \"%s\".\n", tables, text_plural(tables), schema);
    message_free(result);
    return STATUS_DONE;
}
