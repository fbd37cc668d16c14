// pgbench scripts, as the engine runs them.
#pragma once

#include "agent/engine/workload.h"

extern const struct workload script_workload;
