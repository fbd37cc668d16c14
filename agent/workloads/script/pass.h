// A pass is one attempt by a client to run a script from start to end. It runs on the fiber of the
// client's connection.
#pragma once

#include "agent/engine/job.h"
#include "agent/engine/recorder.h"
#include "agent/workloads/script/requests.h"

// Runs one pass, with the same contract as a workload's `attempt`. The client must already have
// begun the script. An error message names the script and the line. If `must_write` is true, a
// read-only server is treated as a lost connection.
enum attempt_outcome script_run_pass(struct script_requests *requests, const struct script *script,
                                     bool must_write, struct db *db, struct job *job,
                                     struct db_error *error);

// Returns the current second's array of STATEMENT_COUNTS counters for one statement of the job's
// script.
uint64_t *script_statement_counts(struct recorder *recorder, const struct job *job,
                                  uint32_t statement);
