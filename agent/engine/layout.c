#include "agent/engine/layout.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/tpcc/tpcc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

// Keeps the longest wait far from overflowing its nanoseconds.
#define MAX_WAIT_SCALE 1e6

struct bounded_field {
    const char *name;
    int64_t value;
    int64_t min;
    int64_t max;
};

static bool check_fields(const struct bounded_field *fields, size_t count, struct error *error)
{
    for (const struct bounded_field *field = fields; field < fields + count; field++) {
        if (field->value < field->min || field->value > field->max)
            return error_set(error, "%s is %" PRId64 ", not from %" PRId64 " to %" PRId64,
                             field->name, field->value, field->min, field->max);
    }
    return true;
}

static bool check_workload(const Pb__Workload *workload, struct error *error)
{
    const int64_t longest_ns = MAX_PHASE_S * NS_PER_S;
    int64_t cards = 0;
    for (size_t type = 0; type < workload->n_deck; type++)
        cards += workload->deck[type];
    const struct bounded_field fields[] = {
        {"warehouses", workload->warehouses, 1, MAX_WAREHOUSES},
        {"c_last", workload->c_last, 0, TPCC_A_LAST_NAME},
        {"c_id", workload->c_id, 0, TPCC_A_CUSTOMER},
        {"c_item", workload->c_item, 0, TPCC_A_ITEM},
        {"the number of types in the deck", (int64_t)workload->n_deck, TRANSACTION_TYPES,
         TRANSACTION_TYPES},
        {"the number of cards in the deck", cards, 1, MAX_DECK_CARDS},
        {"sql", workload->sql, PB__SQL_MODE__PIPELINED, PB__SQL_MODE__PROCEDURES},
        {"isolation", workload->isolation, PB__ISOLATION__REPEATABLE_READ,
         PB__ISOLATION__READ_COMMITTED},
        {"routing", workload->routing, PB__ROUTING__RANGES, PB__ROUTING__SPREAD},
        {"simulated_latency_ns", workload->simulated_latency_ns, 0, longest_ns},
        {"warmup_ns", workload->warmup_ns, 0, longest_ns},
        {"duration_ns", workload->duration_ns, 1, longest_ns},
        {"drain_limit_ns", workload->drain_limit_ns, 0, longest_ns},
    };
    if (!(workload->wait_scale >= 0 && workload->wait_scale <= MAX_WAIT_SCALE))
        return error_set(error, "wait_scale is %g, not from 0 to %g", workload->wait_scale,
                         MAX_WAIT_SCALE);
    return check_fields(fields, ARRAY_LENGTH(fields), error);
}

static size_t count_endpoints(const Pb__PrepareRun *command)
{
    if (command->workload->simulated)
        return 1;
    return command->database ? command->database->n_endpoints : 0;
}

static bool check_command(const Pb__PrepareRun *command, struct error *error)
{
    const Pb__Share *share = command->share;
    if (!command->workload || !share)
        return error_set(error, "it has no %s", share ? "workload" : "share");
    uint32_t warehouses = command->workload->warehouses;
    const struct bounded_field fields[] = {
        {"first_warehouse", share->first_warehouse, 1, warehouses},
        {"last_warehouse", share->last_warehouse, share->first_warehouse, warehouses},
        {"connections", share->connections, 1, MAX_CONNECTIONS},
        {"first_connection", share->first_connection, 0,
         MAX_CONNECTIONS - (int64_t)share->connections},
        {"loops", share->loops, 1, MAX_LOOPS},
        {"the number of endpoints", (int64_t)count_endpoints(command), 1, MAX_ENDPOINTS},
    };
    return check_workload(command->workload, error) &&
           check_fields(fields, ARRAY_LENGTH(fields), error);
}

static uint32_t endpoint_of_warehouse(const struct layout *layout, const Pb__Workload *workload,
                                      uint32_t w_id)
{
    return (uint32_t)((uint64_t)(w_id - 1) * layout->endpoints / workload->warehouses);
}

// The first warehouse that cannot share a pool with `w_id`.
static uint32_t end_of_range(const struct layout *layout, const Pb__Workload *workload,
                             uint32_t w_id)
{
    if (workload->routing == PB__ROUTING__SPREAD || layout->endpoints <= 1)
        return workload->warehouses + 1;
    uint64_t next_endpoint = endpoint_of_warehouse(layout, workload, w_id) + 1;
    return (uint32_t)howmany(next_endpoint * workload->warehouses, layout->endpoints) + 1;
}

static uint32_t count_warehouses(const Pb__Share *share)
{
    return share->last_warehouse - share->first_warehouse + 1;
}

static void divide_warehouses(struct layout *layout, const Pb__PrepareRun *command)
{
    const Pb__Share *share = command->share;
    uint32_t w_id = share->first_warehouse;
    layout->pool_count = 0;
    for (uint32_t loop = 0; loop < layout->loops; loop++) {
        uint32_t loop_end = share->first_warehouse + (uint32_t)((uint64_t)count_warehouses(share) *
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
                         share->first_warehouse, share->last_warehouse, layout->pool_count,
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
