// The tasks of dataset.proto. Only fibers call these. Each returns a message in the task's
// arena, or NULL with the task's failure filled; then the caller must close the connection.
#pragma once

#include "agent/db/task.h"
#include "dataset.pb-c.h"

Pb__DatasetInfo *dataset_inspect(struct db_task *task, bool to_write);
Pb__LoadPlan *dataset_prepare_load(struct db_task *task, const Pb__PrepareLoad *wanted);
Pb__LoadStepDone *dataset_do_step(struct db_task *task, const Pb__LoadStep *step);
Pb__DatasetDropped *dataset_remove(struct db_task *task);
Pb__CheckedRules *dataset_check_range(struct db_task *task, const Pb__CheckDataset *check);
// Checks that the task's endpoint and the other one lead to the same database. If not, it fills the
// task's failure and returns false.
bool dataset_compare_endpoints(struct db_task *task, const Pb__Database *database,
                               const Pb__CompareEndpoints *request);
