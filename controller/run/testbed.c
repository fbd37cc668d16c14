#include "controller/run/testbed.h"

#include "common/base/bounds.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/text.h"

#include <string.h>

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

bool testbed_survey(struct testbed *testbed, const struct run_settings *settings,
                    struct error *error)
{
    forget_survey(testbed);
    testbed->units = (uint32_t)settings->units;
    if (settings->simulated_ns > 0)
        return true;

    testbed->database = database_message(&settings->database, &testbed->arena, error);
    if (!testbed->database)
        return false;
    size_t endpoint_count = testbed->database->n_endpoints;
    testbed->servers = arena_new(&testbed->arena, endpoint_count, sizeof(Pb__ServerInfo *));
    for (uint32_t i = 0; i < endpoint_count; i++) {
        testbed->servers[i] = fleet_describe_server(testbed->fleet, testbed->database, i, error);
        if (!testbed->servers[i])
            return endpoint_count > 1 && error_wrap(error, "--db number %u", i + 1);
        testbed->server_count++;
    }
    return settings->planner->survey(testbed->fleet, testbed->database, &testbed->units,
                                     &testbed->dataset, error);
}

bool testbed_open(struct testbed *testbed, const struct run_settings *settings, struct error *error)
{
    *testbed = (struct testbed){.fleet = fleet_start(&settings->fleet, error)};
    if (!testbed->fleet || !testbed_survey(testbed, settings, error))
        return false;
    for (size_t i = 0; i < testbed->server_count; i++) {
        if (testbed->servers[i]->behind_pooler)
            log_warning("%s is a pooler or proxy; any queueing in it will count as database time",
                        testbed->servers[i]->address);
    }
    return true;
}

void testbed_close(struct testbed *testbed)
{
    forget_survey(testbed);
    fleet_stop(testbed->fleet);
    testbed->fleet = NULL;
}

// Endpoints get equal parts, so the tightest sets the limit. Those with one address share a server.
static uint32_t spare_connections(const struct testbed *testbed)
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
    uint32_t spare = spare_connections(testbed);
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
    uint32_t spare = spare_connections(testbed);
    return connections <= spare ||
           error_set(error,
                     "the run needs %s connections and the database can spare %s; ask for fewer "
                     "connections or agents, or raise the server's max_connections",
                     text_count(connections).text, text_count(spare).text);
}
