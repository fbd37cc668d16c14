// Validates a PrepareRun command, and divides this agent's share of the run among event loops and
// connection pools. A run is divided in units, which are clients or whatever else the workload's
// catalog names.
#pragma once

#include "common/base/error.h"
#include "run.pb-c.h"

#define INVALID_PLAN "the controller's plan for the run is invalid"

// One pool: a range of units on one loop whose transactions share one queue and one set of
// connections.
struct pool_layout {
    uint32_t loop;
    uint32_t first_unit;
    uint32_t units;
    uint32_t first_connection; // the number of its first connection among those of all agents
    uint32_t connections;
};

struct layout {
    uint32_t loops;     // may be fewer than requested, if there are too few units or connections
    uint32_t endpoints; // 1 when simulated
    uint32_t replicas;  // the replicas' endpoint numbers follow those of the primaries
    uint32_t pool_count;
    struct pool_layout *pools; // ordered by first unit, which also orders them by loop
};

// The command's workload must already have been validated. Returns false if any other field is out
// of bounds. Call layout_fini in either case.
bool layout_init(struct layout *layout, const Pb__PrepareRun *command, struct error *error);
void layout_fini(struct layout *layout);

// Returns the endpoint that a connection uses. `connection` counts from 0 within the pool.
uint32_t layout_endpoint(const struct layout *layout, const Pb__Workload *workload,
                         const struct pool_layout *pool, uint32_t connection);
// Returns the endpoint of the replica that is paired with that connection. The run must have
// replicas.
uint32_t layout_replica(const struct layout *layout, const struct pool_layout *pool,
                        uint32_t connection);
