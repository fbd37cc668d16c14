// The files that a result folder derives from its journal.
#pragma once

#include "controller/figures/summary.h"

// Writes them side by side, each on a thread. Each replaces its older copy whole or not at all; one
// that fails does not keep the others from being written.
bool files_write(const struct summary *summary, const char *folder, struct error *error);
