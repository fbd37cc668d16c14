// The groups of a run, as its header holds them. A plain run is its own only group.
#pragma once

#include "common/base/memory.h"
#include "journal.pb-c.h"

// At least 1.
size_t header_group_count(const Pb__Header *run);
// The header that the group would have if it ran alone. It points into the run's.
Pb__Header *header_of_group(const Pb__Header *run, size_t group, struct arena *arena);
// Which of the group's endpoints is that of the run; -1 if it has none such.
int header_endpoint_in_group(const Pb__Header *run, size_t group, uint32_t endpoint);
