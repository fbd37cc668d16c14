// Runs TPC-C transactions on a database connection. Both functions wait, so only fibers may call
// them. They use only the SQL mode and the isolation level of `workload`.
#pragma once

#include "agent/db/db.h"
#include "agent/engine/job.h"
#include "agent/workloads/tpcc/transactions/transaction.h"

// Prepares the statements. Call it once for each new connection, and close the connection if it
// fails.
bool attempt_prepare(struct db *db, const Pb__Workload *workload, int64_t deadline_ns,
                     struct db_error *error);

// Runs one database transaction, without changing its input. If it completes, it fills the
// transaction's output; otherwise it fills `error`.
enum attempt_outcome attempt_transaction(struct db *db, const Pb__Workload *workload,
                                         struct transaction *transaction, int64_t deadline_ns,
                                         struct db_error *error);
