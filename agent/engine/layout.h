// Checks a PrepareRun and divides its share of the run among loops and connection pools.
#pragma once

#include "common/base/error.h"
#include "run.pb-c.h"

#define INVALID_PLAN "the controller's plan for the run is invalid"

// Units on one loop whose work queues for the same connections.
struct pool_layout {
    uint32_t loop;
    uint32_t first_unit;
    uint32_t units;
    uint32_t first_connection; // counted over the fleet
    uint32_t connections;
};

struct layout {
    uint32_t loops;     // fewer than asked for if units or connections are too few
    uint32_t endpoints; // 1 when simulated
    uint32_t replicas;  // numbered after the endpoints
    uint32_t pool_count;
    struct pool_layout *pools; // by unit, and so by loop
};

// The workload must be valid. False if another field is out of bounds. Call layout_fini in either
// case.
bool layout_init(struct layout *layout, const Pb__PrepareRun *command, struct error *error);
void layout_fini(struct layout *layout);

// The endpoint of a pool's connection, which counts from 0 within the pool.
uint32_t layout_endpoint(const struct layout *layout, const Pb__Workload *workload,
                         const struct pool_layout *pool, uint32_t connection);
// The same for its companion, where there are replicas.
uint32_t layout_replica(const struct layout *layout, const struct pool_layout *pool,
                        uint32_t connection);
