// Advisory locks that keep loads of one schema out of each other's way. Each lasts until the end
// of the session's transaction.
#pragma once

#include "agent/workloads/tpcc/dataset/session.h"
#include "dataset.pb-c.h"

// All of these wait for a holder that is at work, and fail as `busy` if it takes long. A holder
// whose client has fallen silent, as that of a frozen or cut-off agent has, is disconnected.

// To make or change the load's record.
bool lock_record(struct session *session);
// To pull the tables from under any other load.
bool lock_out_steps(struct session *session);
// To do a step: excludes the same step, and lock_out_steps.
bool lock_step(struct session *session, const Pb__LoadStep *step);
