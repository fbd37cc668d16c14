// Advisory locks that keep loads of one schema out of each other's way. Each lasts until the end
// of the task's transaction.
#pragma once

#include "agent/db/task.h"
#include "dataset.pb-c.h"

// All of these wait and fail as advisory_lock_take does.

// Take this before creating or changing the load's record.
bool lock_record(struct db_task *task);
// Take this before dropping the tables. It waits for every running step of any load, and keeps new
// ones from starting.
bool lock_out_steps(struct db_task *task);
// Take this before running a step of a load. It conflicts with another run of the same step, and
// with lock_out_steps.
bool lock_step(struct db_task *task, const Pb__LoadStep *step);
