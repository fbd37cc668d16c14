#include "agent/engine/layout.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/tpcc/tpcc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

static size_t count_endpoints(const Pb__PrepareRun *command)
{
    if (command->workload->simulated)
        return 1;
    return command->database ? command->database->n_endpoints : 0;
}

static bool check_command(const Pb__PrepareRun *command, struct error *error)
{
    const Pb__Share *share = command->share;
    if (!tpcc_check_workload(command->workload, error))
        return false;
    if (!share)
        return error_set(error, "it has no share");
    uint32_t units = command->workload->units;
    return error_unless_between(error, "first_unit", share->first_unit, 1, units) &&
           error_unless_between(error, "last_unit", share->last_unit, share->first_unit, units) &&
           error_unless_between(error, "connections", share->connections, 1, MAX_CONNECTIONS) &&
           error_unless_between(error, "first_connection", share->first_connection, 0,
                                MAX_CONNECTIONS - (int64_t)share->connections) &&
           error_unless_between(error, "loops", share->loops, 1, MAX_LOOPS) &&
           error_unless_between(error, "the number of endpoints", (int64_t)count_endpoints(command),
                                1, MAX_ENDPOINTS);
}

static uint32_t endpoint_of_warehouse(const struct layout *layout, const Pb__Workload *workload,
                                      uint32_t w_id)
{
    return (uint32_t)((uint64_t)(w_id - 1) * layout->endpoints / workload->units);
}

// The first warehouse that cannot share a pool with `w_id`.
static uint32_t end_of_range(const struct layout *layout, const Pb__Workload *workload,
                             uint32_t w_id)
{
    if (workload->routing == PB__ROUTING__SPREAD || layout->endpoints <= 1)
        return workload->units + 1;
    uint64_t next_endpoint = endpoint_of_warehouse(layout, workload, w_id) + 1;
    return (uint32_t)howmany(next_endpoint * workload->units, layout->endpoints) + 1;
}

static uint32_t count_warehouses(const Pb__Share *share)
{
    return share->last_unit - share->first_unit + 1;
}

static void divide_warehouses(struct layout *layout, const Pb__PrepareRun *command)
{
    const Pb__Share *share = command->share;
    uint32_t w_id = share->first_unit;
    layout->pool_count = 0;
    for (uint32_t loop = 0; loop < layout->loops; loop++) {
        uint32_t loop_end = share->first_unit + (uint32_t)((uint64_t)count_warehouses(share) *
                                                           (loop + 1) / layout->loops);
        while (w_id < loop_end) {
            uint32_t end = MIN(loop_end, end_of_range(layout, command->workload, w_id));
            layout->pools[layout->pool_count++] = (struct pool_layout){
                .loop = loop, .first_warehouse = w_id, .warehouses = end - w_id};
            w_id = end;
        }
    }
}

// In proportion to warehouses, and at least one each.
static void divide_connections(struct layout *layout, const Pb__Share *share)
{
    uint64_t warehouses = count_warehouses(share);
    uint64_t warehouses_so_far = 0;
    uint32_t given = 0;
    for (uint32_t index = 0; index < layout->pool_count; index++) {
        struct pool_layout *pool = &layout->pools[index];
        warehouses_so_far += pool->warehouses;
        uint32_t fair =
            (uint32_t)((warehouses_so_far * share->connections + warehouses / 2) / warehouses);
        uint32_t most = share->connections - (layout->pool_count - 1 - index);
        pool->first_connection = share->first_connection + given;
        pool->connections = MIN(MAX(fair, given + 1), most) - given;
        given += pool->connections;
    }
}

bool layout_init(struct layout *layout, const Pb__PrepareRun *command, struct error *error)
{
    *layout = (struct layout){0};
    if (!check_command(command, error))
        return error_wrap(error, "the controller's plan for the run is invalid");

    const Pb__Share *share = command->share;
    layout->endpoints = (uint32_t)count_endpoints(command);
    layout->loops = MIN(share->loops, count_warehouses(share));
    layout->pools = memory_new(layout->loops + layout->endpoints, sizeof *layout->pools);
    divide_warehouses(layout, command);
    while (layout->pool_count > share->connections && layout->loops > 1) {
        layout->loops--;
        divide_warehouses(layout, command);
    }
    if (layout->pool_count > share->connections)
        return error_set(error,
                         "warehouses %u to %u are routed to %u endpoints, but their agent's share "
                         "of the connections is %u; raise --connections",
                         share->first_unit, share->last_unit, layout->pool_count,
                         share->connections);
    divide_connections(layout, share);
    return true;
}

void layout_fini(struct layout *layout)
{
    free(layout->pools);
}

uint32_t layout_endpoint(const struct layout *layout, const Pb__Workload *workload,
                         const struct pool_layout *pool, uint32_t connection)
{
    if (workload->routing == PB__ROUTING__SPREAD)
        return (pool->first_connection + connection) % layout->endpoints;
    return endpoint_of_warehouse(layout, workload, pool->first_warehouse);
}
