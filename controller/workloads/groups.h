// The verdict's rules and the report's wording for a run of several groups of clients, each of
// which has a workload of its own.
#pragma once

#include "controller/verdict/workload_rules.h"

extern const struct workload_rules groups_workload_rules;
// Like groups_workload_rules, but for a run in which some group's workload has a disclaimer to
// show, as TPC-C has.
extern const struct workload_rules groups_with_disclaimer_rules;
