// The tasks of dataset.proto. Only fibers call these. Each returns a message in the session's
// arena, or NULL with the session's error filled; then the caller must close the connection.
#pragma once

#include "agent/workloads/tpcc/dataset/session.h"
#include "dataset.pb-c.h"

Pb__DatasetInfo *dataset_inspect(struct session *session);
Pb__LoadPlan *dataset_prepare_load(struct session *session, const Pb__PrepareLoad *wanted);
Pb__LoadStepDone *dataset_do_step(struct session *session, const Pb__LoadStep *step);
Pb__DatasetDropped *dataset_remove(struct session *session);
Pb__CheckedRules *dataset_check_range(struct session *session, const Pb__CheckDataset *check);
