// The verdict's rules and the report's wording for a run of pgbench scripts.
#pragma once

#include "controller/verdict/workload_rules.h"

extern const struct workload_rules script_workload_rules;
