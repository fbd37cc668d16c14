// The words and rules of a run of several groups, each of which has a workload of its own.
#pragma once

#include "controller/verdict/workload_rules.h"

extern const struct workload_rules groups_workload_rules;
// The same, for a run with a group whose workload has a disclaimer.
extern const struct workload_rules groups_with_disclaimer_rules;
