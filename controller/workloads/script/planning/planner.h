// Plans a run of pgbench scripts. The `settings` that its functions take are a struct
// script_settings.
#pragma once

#include "controller/workloads/planning/planner.h"

extern const struct workload_planner script_planner;
