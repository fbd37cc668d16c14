// Checks a PrepareRun and divides its share of the run among loops and connection pools.
#pragma once

#include "common/base/error.h"
#include "run.pb-c.h"

// Warehouses on one loop whose terminals queue for the same connections.
struct pool_layout {
    uint32_t loop;
    uint32_t first_warehouse;
    uint32_t warehouses;
    uint32_t first_connection; // counted over the fleet
    uint32_t connections;
};

struct layout {
    uint32_t loops;     // fewer than asked for if warehouses or connections are too few
    uint32_t endpoints; // 1 when simulated
    uint32_t pool_count;
    struct pool_layout *pools; // by warehouse, and so by loop
};

// False if any field of the command is out of bounds. Call layout_fini in either case.
bool layout_init(struct layout *layout, const Pb__PrepareRun *command, struct error *error);
void layout_fini(struct layout *layout);

// The endpoint of a pool's connection, which counts from 0 within the pool.
uint32_t layout_endpoint(const struct layout *layout, const Pb__Workload *workload,
                         const struct pool_layout *pool, uint32_t connection);
