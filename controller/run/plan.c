#include "controller/run/plan.h"

#include "common/base/memory.h"
#include "common/base/text.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

struct claim {
    uint64_t weight;
    uint32_t minimum;
    uint32_t granted;
    uint64_t remainder;
};

// Grants its minimum to each claim whose proportional part would be less, and takes it out of the
// division by clearing its weight. Returns the weight that is left.
static uint64_t grant_minimums(struct claim *claims, size_t count, uint64_t *rest)
{
    uint64_t weight = 0;
    for (size_t i = 0; i < count; i++)
        weight += claims[i].weight;
    for (bool changed = true; changed;) {
        changed = false;
        for (struct claim *claim = claims; claim < claims + count; claim++) {
            if (claim->weight == 0 || *rest * claim->weight / weight >= claim->minimum)
                continue;
            claim->granted = claim->minimum;
            *rest -= claim->minimum;
            weight -= claim->weight;
            claim->weight = 0;
            changed = true;
        }
    }
    return weight;
}

// Divides `total` in proportion to the weights, by the largest remainder method. `total` must be
// enough for every claim's minimum.
static void apportion(uint64_t total, struct claim *claims, size_t count)
{
    uint64_t weight = grant_minimums(claims, count, &total);
    uint64_t left = total;
    for (struct claim *claim = claims; claim < claims + count; claim++) {
        if (claim->weight == 0 || weight == 0)
            continue;
        claim->granted = (uint32_t)(total * claim->weight / weight);
        claim->remainder = total * claim->weight % weight;
        left -= claim->granted;
    }
    for (; left > 0; left--) {
        struct claim *next = claims;
        for (struct claim *claim = claims; claim < claims + count; claim++)
            next = claim->remainder > next->remainder ? claim : next;
        next->granted++;
        next->remainder = 0;
    }
}

// Whether agent `a` gets a unit before agent `b`: first the one with fewer connections so far for
// its weight, then the heavier one, then the earlier one.
static bool comes_before(const struct plan_agent *a, const struct plan_agent *b)
{
    uint64_t load_of_a = (uint64_t)a->taken_connections * b->weight;
    uint64_t load_of_b = (uint64_t)b->taken_connections * a->weight;
    if (load_of_a != load_of_b)
        return load_of_a < load_of_b;
    return a->weight != b->weight ? a->weight > b->weight : a < b;
}

// Divides the units in proportion to the agents' weights. With fewer units than agents, those that
// comes_before ranks first get one each, and the others get none.
static void divide_units(const struct plan_request *request, struct claim *claims,
                         Pb__Share *shares)
{
    const struct plan_agent *agents = request->agents;
    for (size_t i = 0; i < request->agent_count; i++) {
        size_t ahead = 0;
        for (size_t j = 0; j < request->agent_count; j++)
            ahead += agents[j].weight > 0 && comes_before(&agents[j], &agents[i]);
        bool used = agents[i].weight > 0 && ahead < request->units;
        claims[i] = (struct claim){.weight = used ? agents[i].weight : 0, .minimum = used};
    }
    apportion(request->units, claims, request->agent_count);

    uint32_t given = 0;
    for (size_t i = 0; i < request->agent_count; i++) {
        pb__share__init(&shares[i]);
        if (claims[i].granted > 0) {
            shares[i].first_unit = given + 1;
            shares[i].last_unit = given += claims[i].granted;
        }
    }
}

// The fewest connections that an agent needs: one for each endpoint that its warehouses or clients
// use.
static uint32_t fewest_connections(const struct plan_request *request, const Pb__Share *share)
{
    if (share_units(share) == 0)
        return 0;
    uint64_t endpoints = request->routed_endpoints;
    uint64_t first = (share->first_unit - 1) * endpoints / request->units;
    uint64_t last = (share->last_unit - 1) * endpoints / request->units;
    return (uint32_t)MIN(last - first + 1, share_units(share));
}

static bool divide_connections(const struct plan_request *request, struct claim *claims,
                               Pb__Share *shares, struct error *error)
{
    uint64_t fewest = 0;
    for (size_t i = 0; i < request->agent_count; i++) {
        claims[i] = (struct claim){.weight = share_units(&shares[i]),
                                   .minimum = fewest_connections(request, &shares[i])};
        fewest += claims[i].minimum;
    }
    uint64_t total = request->connections;
    if (total == 0) {
        total = MAX(request->wanted_connections, CONNECTIONS_PER_LOOP);
        total = MAX(MIN(total, request->default_connections), fewest);
    }
    if (total < fewest)
        return error_set(error,
                         "--connections %s is too few: each agent needs one%s; give at least %s, "
                         "or use fewer agents",
                         text_count(total).text,
                         request->routed_endpoints > 1 ? " for each endpoint that it uses" : "",
                         text_count(fewest).text);
    apportion(total, claims, request->agent_count);

    uint32_t given = 0;
    for (size_t i = 0; i < request->agent_count; i++) {
        shares[i].first_connection = given;
        shares[i].connections = claims[i].granted;
        given += claims[i].granted;
    }
    return true;
}

static uint32_t choose_loops(const struct plan_agent *agent, const Pb__Share *share)
{
    uint64_t loops = agent->threads;
    if (loops == 0)
        loops = MAX(MIN(agent->cores, share->connections / CONNECTIONS_PER_LOOP), 1);
    return (uint32_t)MIN(loops, MIN(share->connections, share_units(share)));
}

bool plan_make(const struct plan_request *request, Pb__Share *shares, struct error *error)
{
    assert(request->units > 0 && request->agent_count > 0);
    struct claim *claims = memory_new(request->agent_count, sizeof *claims);
    divide_units(request, claims, shares);
    bool enough = divide_connections(request, claims, shares, error);
    for (size_t i = 0; i < request->agent_count; i++)
        shares[i].loops = choose_loops(&request->agents[i], &shares[i]);
    free(claims);
    return enough;
}
