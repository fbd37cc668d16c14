// TPC-C as a workload of controller/run. Its settings are a struct tpcc_settings.
#pragma once

#include "controller/workloads/planning/planner.h"

extern const struct workload_planner tpcc_planner;
