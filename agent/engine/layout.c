#include "agent/engine/layout.h"

#include "common/base/bounds.h"
#include "common/base/memory.h"
#include "common/measure/catalog.h"

#include <stdlib.h>
#include <sys/param.h>

static size_t count_endpoints(const Pb__PrepareRun *command)
{
    if (command->workload->simulated)
        return 1;
    return command->database ? command->database->n_endpoints : 0;
}

static size_t count_replicas(const Pb__PrepareRun *command)
{
    return command->database && !command->workload->simulated ? command->database->n_replicas : 0;
}

static bool check_command(const Pb__PrepareRun *command, struct error *error)
{
    const Pb__Share *share = command->share;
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
                                1, MAX_ENDPOINTS - (int64_t)count_replicas(command));
}

static uint32_t endpoint_of_unit(const struct layout *layout, const Pb__Workload *workload,
                                 uint32_t unit)
{
    return (uint32_t)((uint64_t)(unit - 1) * layout->endpoints / workload->units);
}

// Returns the first unit after `unit` that is routed to a different endpoint, and so needs a
// different pool.
static uint32_t end_of_range(const struct layout *layout, const Pb__Workload *workload,
                             uint32_t unit)
{
    if (workload->routing == PB__ROUTING__SPREAD || layout->endpoints <= 1)
        return workload->units + 1;
    uint64_t next_endpoint = endpoint_of_unit(layout, workload, unit) + 1;
    return (uint32_t)howmany(next_endpoint * workload->units, layout->endpoints) + 1;
}

static void divide_units(struct layout *layout, const Pb__PrepareRun *command)
{
    const Pb__Share *share = command->share;
    uint32_t unit = share->first_unit;
    layout->pool_count = 0;
    for (uint32_t loop = 0; loop < layout->loops; loop++) {
        uint32_t loop_end = share->first_unit +
                            (uint32_t)((uint64_t)share_units(share) * (loop + 1) / layout->loops);
        while (unit < loop_end) {
            uint32_t end = MIN(loop_end, end_of_range(layout, command->workload, unit));
            layout->pools[layout->pool_count++] =
                (struct pool_layout){.loop = loop, .first_unit = unit, .units = end - unit};
            unit = end;
        }
    }
}

// Divides the agent's connections among its pools, in proportion to their units. Every pool gets at
// least one.
static void divide_connections(struct layout *layout, const Pb__Share *share)
{
    uint64_t units = share_units(share);
    uint64_t units_so_far = 0;
    uint32_t given = 0;
    for (uint32_t index = 0; index < layout->pool_count; index++) {
        struct pool_layout *pool = &layout->pools[index];
        units_so_far += pool->units;
        uint32_t fair = (uint32_t)((units_so_far * share->connections + units / 2) / units);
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
        return error_wrap(error, INVALID_PLAN);

    const Pb__Share *share = command->share;
    layout->endpoints = (uint32_t)count_endpoints(command);
    layout->replicas = (uint32_t)count_replicas(command);
    layout->loops = MIN(share->loops, share_units(share));
    layout->pools = memory_new(layout->loops + layout->endpoints, sizeof *layout->pools);
    divide_units(layout, command);
    while (layout->pool_count > share->connections && layout->loops > 1) {
        layout->loops--;
        divide_units(layout, command);
    }
    if (layout->pool_count > share->connections)
        return error_set(error,
                         "%ss %u to %u are routed to %u endpoints, but their agent's share "
                         "of the connections is %u; raise --connections",
                         command->workload->catalog->unit, share->first_unit, share->last_unit,
                         layout->pool_count, share->connections);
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
    return endpoint_of_unit(layout, workload, pool->first_unit);
}

uint32_t layout_replica(const struct layout *layout, const struct pool_layout *pool,
                        uint32_t connection)
{
    return layout->endpoints + (pool->first_connection + connection) % layout->replicas;
}
