#include "controller/run/testbed.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "controller/workloads/tpcc/dataset/dataset.h"

#include <stdlib.h>
#include <string.h>

#define DESCRIBE_TIMEOUT_NS (30 * NS_PER_S)

enum {
    RESERVED_CONNECTIONS = 5
};

static void forget_survey(struct testbed *testbed)
{
    for (size_t i = 0; i < testbed->server_count; i++)
        message_free(testbed->servers[i]);
    message_free(testbed->dataset);
    arena_clear(&testbed->arena);
    *testbed = (struct testbed){.fleet = testbed->fleet};
}

static bool describe_next_server(struct testbed *testbed, struct error *error)
{
    Pb__DescribeServer describe = PB__DESCRIBE_SERVER__INIT;
    Pb__Task task = PB__TASK__INIT;
    task.database = testbed->database;
    task.endpoint = (uint32_t)testbed->server_count;
    task.timeout_ns = DESCRIBE_TIMEOUT_NS;
    task.kind_case = PB__TASK__KIND_DESCRIBE_SERVER;
    task.describe_server = &describe;
    Pb__TaskResult *result = fleet_call(testbed->fleet, &task, error);
    bool described = result && result->kind_case == PB__TASK_RESULT__KIND_SERVER;
    if (described)
        testbed->servers[testbed->server_count++] = message_clone(&result->server->base);
    else if (result)
        error_set(error, "an agent did not describe the server; run one version on every machine");
    message_free(result);
    return described;
}

bool testbed_survey(struct testbed *testbed, const struct run_settings *settings,
                    struct error *error)
{
    forget_survey(testbed);
    testbed->warehouses = (uint32_t)settings->warehouses;
    if (settings->simulated_ns > 0)
        return true;

    testbed->database = database_message(&settings->database, &testbed->arena, error);
    if (!testbed->database)
        return false;
    size_t endpoint_count = testbed->database->n_endpoints;
    testbed->servers = arena_new(&testbed->arena, endpoint_count, sizeof(Pb__ServerInfo *));
    while (testbed->server_count < endpoint_count) {
        if (!describe_next_server(testbed, error))
            return endpoint_count > 1 &&
                   error_wrap(error, "--db number %zu", testbed->server_count + 1);
    }
    testbed->dataset =
        dataset_require(testbed->fleet, testbed->database, testbed->warehouses, error);
    if (!testbed->dataset)
        return false;
    testbed->database->schema = testbed->dataset->schema;
    testbed->warehouses = testbed->dataset->warehouses;
    return true;
}

bool testbed_open(struct testbed *testbed, const struct run_settings *settings, struct error *error)
{
    *testbed = (struct testbed){.fleet = fleet_start(&settings->fleet, error)};
    return testbed->fleet && testbed_survey(testbed, settings, error);
}

void testbed_close(struct testbed *testbed)
{
    forget_survey(testbed);
    fleet_stop(testbed->fleet);
    testbed->fleet = NULL;
}

// Endpoints get equal parts, so the tightest sets the limit. Those with one address share a server.
uint32_t testbed_spare_connections(const struct testbed *testbed)
{
    uint64_t spare = UINT32_MAX;
    for (size_t i = 0; i < testbed->server_count; i++) {
        const Pb__ServerInfo *server = testbed->servers[i];
        if (server->spare_case != PB__SERVER_INFO__SPARE_SPARE_CONNECTIONS)
            continue;
        size_t sharers = 1;
        for (size_t j = 0; j < testbed->server_count; j++)
            sharers += j != i && strcmp(testbed->servers[j]->address, server->address) == 0;
        uint64_t allowed = server->spare_connections / sharers * testbed->server_count;
        spare = allowed < spare ? allowed : spare;
    }
    return (uint32_t)spare;
}

uint32_t testbed_usable_connections(const struct testbed *testbed)
{
    uint32_t spare = testbed_spare_connections(testbed);
    uint32_t reserve = spare > 4 * RESERVED_CONNECTIONS ? RESERVED_CONNECTIONS : spare / 4;
    return spare - reserve < MAX_CONNECTIONS ? spare - reserve : MAX_CONNECTIONS;
}

bool testbed_check_connections(const struct testbed *testbed, uint32_t connections,
                               struct error *error)
{
    for (size_t i = 0; i < testbed->server_count; i++) {
        if (testbed->servers[i]->behind_pooler)
            return true;
    }
    uint32_t spare = testbed_spare_connections(testbed);
    return connections <= spare ||
           error_set(error,
                     "the run needs %s connections and the database can spare %s; ask for fewer "
                     "connections or agents, or raise the server's max_connections",
                     text_count(connections).text, text_count(spare).text);
}
