// Runs transactions on a database connection. Both calls wait, so only fibers make them. Of the
// workload they read the SQL mode and the isolation level.
#pragma once

#include "agent/db/db.h"
#include "agent/engine/job.h"
#include "agent/workloads/tpcc/transactions/transaction.h"

// Call once for each new connection; close it on failure.
bool attempt_prepare(struct db *db, const Pb__Workload *workload, int64_t deadline_ns,
                     struct db_error *error);

// One database transaction. It leaves the input as it is. One that completes fills the output,
// any other `error`.
enum attempt_outcome attempt_transaction(struct db *db, const Pb__Workload *workload,
                                         struct transaction *transaction, int64_t deadline_ns,
                                         struct db_error *error);
