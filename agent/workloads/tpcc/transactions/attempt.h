// Runs transactions on a database connection. Both calls wait, so only fibers make them. Of the
// workload they read the SQL mode and the isolation level.
#pragma once

#include "agent/db/db.h"
#include "agent/workloads/tpcc/transactions/transaction.h"

enum attempt_outcome {
    // After these the connection is ready for the next attempt, unless db_is_broken.
    ATTEMPT_COMMITTED,
    ATTEMPT_ROLLED_BACK, // as the standard intends, for an unused item number (2.4.2.3)
    ATTEMPT_CONFLICT,    // nothing was changed: try again with the same inputs
    ATTEMPT_FAILED,      // nothing was changed: a missing row, a timeout of the server's, ...
    ATTEMPT_FATAL,       // failed, and will never clear: a missing table, no permission, ...
    // After these it is broken.
    ATTEMPT_LOST,     // the connection broke and nothing was changed
    ATTEMPT_UNKNOWN,  // the commit was sent; the connection broke or the deadline came first
    ATTEMPT_DEADLINE, // the deadline passed or the fiber was cancelled; nothing was changed
};

// Call once for each new connection; close it on failure.
bool attempt_prepare(struct db *db, const Pb__Workload *workload, int64_t deadline_ns,
                     struct db_error *error);

// One database transaction. It leaves the input as it is. The first two outcomes fill the output,
// the others `error`.
enum attempt_outcome attempt_transaction(struct db *db, const Pb__Workload *workload,
                                         struct transaction *transaction, int64_t deadline_ns,
                                         struct db_error *error);
