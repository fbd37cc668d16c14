// What two readings of pg_stat_statements say about the time between them.
#pragma once

#include "common/base/memory.h"
#include "server.pb-c.h"

// Returns the statements with the most execution time between the two readings, with their
// counters' growth. It returns NULL if the statistics were reset or lost entries meanwhile.
Pb__Statements *statement_growth(const Pb__Statements *before, const Pb__Statements *after,
                                 struct arena *arena);
