#include "agent/engine/layout.h"
#include "common/base/bounds.h"
#include "common/base/random.h"
#include "common/tpcc/tpcc.h"
#include "controller/run/plan.h"
#include "tests/unit/testing.h"

#include <math.h>

static struct plan_agent agents[MAX_AGENTS];
static Pb__Share shares[MAX_AGENTS];

// Small and large values are equally likely.
static uint32_t draw_up_to(struct random *random, uint32_t most)
{
    return (uint32_t)lround(pow(most, random_fraction(random)));
}

// The agent accepts its share, and its pools cover it exactly.
static void assert_laid_out(const struct plan_request *request, Pb__Share *share)
{
    Pb__Workload workload = PB__WORKLOAD__INIT;
    workload.catalog = tpcc_catalog();
    workload.units = request->units;
    workload.duration_ns = 1;
    workload.n_deck = 5;
    workload.deck = (uint32_t[]){10, 10, 1, 1, 1};
    Pb__Database database = PB__DATABASE__INIT;
    database.n_endpoints = request->routed_endpoints;
    database.schema = "public";
    Pb__PrepareRun command = PB__PREPARE_RUN__INIT;
    command.workload = &workload;
    command.share = share;
    command.database = &database;

    struct layout layout;
    struct error error = {""};
    layout_init(&layout, &command, &error);
    assert_string_equal(error.message, "");
    uint32_t next = share->first_unit, connections = 0;
    for (const struct pool_layout *pool = layout.pools; pool < layout.pools + layout.pool_count;
         pool++) {
        assert_int_equal(pool->first_unit, next);
        assert_true(pool->units > 0 && pool->connections > 0);
        next += pool->units;
        connections += pool->connections;
        assert_int_equal(layout_endpoint(&layout, &workload, pool, 0),
                         (uint64_t)(next - 2) * request->routed_endpoints / request->units);
    }
    assert_int_equal(next, share->last_unit + 1);
    assert_int_equal(connections, share->connections);
    layout_fini(&layout);
}

TEST(every_warehouse_has_exactly_one_owner)
{
    struct random random = {1};
    for (int round = 0; round < 500; round++) {
        struct plan_request request = {
            .units = round == 0 ? MAX_UNITS : draw_up_to(&random, MAX_UNITS),
            .default_connections = draw_up_to(&random, MAX_CONNECTIONS),
            .routed_endpoints = draw_up_to(&random, MAX_ENDPOINTS),
            .agent_count = round == 0 ? MAX_AGENTS : draw_up_to(&random, MAX_AGENTS),
            .agents = agents,
        };
        request.wanted_connections = 2 * request.units;
        for (size_t i = 0; i < request.agent_count; i++)
            agents[i] =
                (struct plan_agent){draw_up_to(&random, 1000000), draw_up_to(&random, 64), 0, 0};
        struct error error;
        assert_true(plan_make(&request, shares, &error));

        uint32_t owned = 0, working = 0;
        for (size_t i = 0; i < request.agent_count; i++) {
            if (share_units(&shares[i]) == 0)
                continue;
            assert_int_equal(shares[i].first_unit, owned + 1);
            assert_in_range(shares[i].loops, 1, agents[i].cores);
            assert_laid_out(&request, &shares[i]);
            owned = shares[i].last_unit;
            working++;
        }
        assert_int_equal(owned, request.units);
        assert_true(working == request.agent_count || working == request.units);
    }
}

TEST(shares_follow_the_weights_and_loops_get_four_connections)
{
    agents[0] = (struct plan_agent){.weight = 1, .cores = 8};
    agents[1] = (struct plan_agent){.weight = 3, .cores = 2};
    struct plan_request request = {1000, 48, 2, 0, 1, 2, agents};
    struct error error;
    assert_true(plan_make(&request, shares, &error));
    assert_int_equal(shares[0].last_unit, 250);
    assert_int_equal(shares[1].connections, 36);
    assert_int_equal(shares[0].loops, 3);
    assert_int_equal(shares[1].loops, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_warehouse_has_exactly_one_owner),
        cmocka_unit_test(shares_follow_the_weights_and_loops_get_four_connections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
