// Advisory locks that keep loads of one schema out of each other's way. Each lasts until the end
// of the task's transaction.
#pragma once

#include "agent/db/task.h"
#include "dataset.pb-c.h"

// All of these wait and fail as advisory_lock_take does.

// To make or change the load's record.
bool lock_record(struct db_task *task);
// To pull the tables from under any other load.
bool lock_out_steps(struct db_task *task);
// To do a step: excludes the same step, and lock_out_steps.
bool lock_step(struct db_task *task, const Pb__LoadStep *step);
