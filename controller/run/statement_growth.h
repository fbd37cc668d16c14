// What two readings of pg_stat_statements say about the time between them.
#pragma once

#include "common/base/memory.h"
#include "server.pb-c.h"

// The statements that took longest in it. NULL if the statistics were reset meanwhile.
Pb__Statements *statement_growth(const Pb__Statements *before, const Pb__Statements *after,
                                 struct arena *arena);
