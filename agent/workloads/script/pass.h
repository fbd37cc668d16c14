// One pass of a client through a script, on its connection's fiber.
#pragma once

#include "agent/engine/job.h"
#include "agent/engine/recorder.h"
#include "agent/workloads/script/requests.h"

// The client must have begun the script. The rest is as for a workload's `attempt`; an error names
// the script and the line. `must_write`: a read-only server counts as a lost connection.
enum attempt_outcome script_run_pass(struct script_requests *requests, const struct script *script,
                                     bool must_write, struct db *db, struct job *job,
                                     struct db_error *error);

// The STATEMENT_COUNTS of a statement of the job's script, in the present second.
uint64_t *script_statement_counts(struct recorder *recorder, const struct job *job,
                                  uint32_t statement);
