// Collects a pool's transactions and errors for pgbench's -l and --verbose-errors, and sends them
// to the controller. It belongs to the pool's loop.
#pragma once

#include "agent/engine/workload.h"

// Returns NULL if the run logs nothing. Every other function here accepts a NULL log, and then does
// nothing.
struct transaction_log *transaction_log_new(const struct agent_run *run,
                                            const struct pool_layout *pool);
void transaction_log_free(struct transaction_log *log);

void transaction_log_add(struct transaction_log *log, const struct job *job,
                         enum attempt_outcome ending, int64_t now_ns);
void transaction_log_add_skipped(struct transaction_log *log, uint32_t connection, uint32_t type,
                                 uint64_t count, int64_t now_ns);
void transaction_log_add_error(struct transaction_log *log, const struct job *job,
                               const struct db_error *error);
// Call at the end of each second.
void transaction_log_send(struct transaction_log *log);
