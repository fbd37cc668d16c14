// A comparison as test cases for a CI server.
#pragma once

#include "controller/compare/comparison.h"
#include "controller/render/junit.h"

// Adds the comparison's test cases to `junit`. Returns false if a run's journal can no longer be
// read.
bool comparison_add_cases(struct comparison *comparison, struct junit *junit, struct error *error);
