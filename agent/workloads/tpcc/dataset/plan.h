// Lists the steps that an unfinished load still needs.
#pragma once

#include "agent/workloads/tpcc/dataset/record.h"

// In the session's arena, or NULL.
Pb__LoadPlan *plan_load(struct session *session, const struct load_record *record);
