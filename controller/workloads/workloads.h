// Finds the rules of a run's workload, and judges the run by them.
#pragma once

#include "controller/verdict/verdict.h"

const struct workload_rules *workload_rules_of(const struct summary *summary);
// Returns the run's verdict. Nothing is cached, because judging a run is quick.
struct verdict workload_verdict(const struct summary *summary);
