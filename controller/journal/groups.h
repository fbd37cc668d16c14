// The groups of a run, as its header holds them. A plain run is its own only group.
#pragma once

#include "common/base/memory.h"
#include "journal.pb-c.h"

// The number of groups, which is 1 for a run without any.
size_t header_group_count(const Pb__Header *run);
// The header that the group would have if it ran alone. It points into the run's.
Pb__Header *header_of_group(const Pb__Header *run, size_t group, struct arena *arena);
// Translates an endpoint number of the whole run into the group's own numbering; -1 if the group
// does not use that endpoint.
int header_endpoint_in_group(const Pb__Header *run, size_t group, uint32_t endpoint);
