// Merges the agents' intervals second by second. A second is whole once every agent that is still
// reporting has sent it.
#pragma once

#include "catalog.pb-c.h"
#include "common/base/memory.h"
#include "interval.pb-c.h"

#include <stdbool.h>

struct merger;

struct merger *merger_new(size_t agent_count, const Pb__Catalog *catalog, size_t endpoint_count);
void merger_free(struct merger *merger);

// The second that the agent must send next.
uint32_t merger_expected_second(const struct merger *merger, size_t agent);
// Adds a copy of one agent's second. It returns false, and adds nothing, if the interval is invalid
// or is not the second that the agent must send next.
bool merger_add(struct merger *merger, size_t agent, const Pb__Interval *interval);
// Stops waiting for seconds from this agent. Those that it has already sent still count.
void merger_retire(struct merger *merger, size_t agent);

// Returns the next second once every agent has sent it, merged and with each agent's count of
// transactions. Until then it returns NULL.
Pb__Interval *merger_take(struct merger *merger, struct arena *arena);
uint32_t merger_seconds_taken(const struct merger *merger);

// A merger for the seconds of a run's groups, in which each group takes the place of an agent. The
// catalog must list those groups. Their seconds come from other mergers, so they are not checked
// again.
struct merger *merger_of_groups(size_t source_count, size_t agent_count, const Pb__Catalog *catalog,
                                size_t endpoint_count);
void merger_add_merged(struct merger *merger, size_t index, const Pb__Interval *interval);
