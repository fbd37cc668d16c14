// Reads a run's groups of clients from its header. A run without groups is treated as having one,
// which is the run itself.
#pragma once

#include "common/base/memory.h"
#include "journal.pb-c.h"

// The number of groups, which is 1 for a run without any.
size_t header_group_count(const Pb__Header *run);
// Returns the header that the group would have if it ran alone. It points into `run`, which must
// outlive it.
Pb__Header *header_of_group(const Pb__Header *run, size_t group, struct arena *arena);
// Translates an index into the run's list of endpoints into an index into the group's own list. It
// returns -1 if the group does not use that endpoint.
int header_endpoint_in_group(const Pb__Header *run, size_t group, uint32_t endpoint);
