// pgbench scripts as a workload of controller/run. Its settings are a struct script_settings.
#pragma once

#include "controller/workloads/planning/planner.h"

extern const struct workload_planner script_planner;
