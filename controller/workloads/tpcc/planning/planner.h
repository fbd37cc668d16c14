// Plans a run of TPC-C. The `settings` that its functions take are a struct tpcc_settings.
#pragma once

#include "controller/workloads/planning/planner.h"

extern const struct workload_planner tpcc_planner;
