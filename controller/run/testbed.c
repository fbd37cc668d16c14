#include "controller/run/testbed.h"

#include "common/base/bounds.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/text.h"

#include <stdlib.h>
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
        testbed->database->behind_pooler |= testbed->servers[i]->behind_pooler;
    }
    struct workload_survey found = {.units = testbed->units};
    bool surveyed = settings->planner->survey(run_settings_of_workload(settings), testbed->fleet,
                                              testbed->database, &found, error);
    testbed->units = found.units;
    testbed->dataset = found.dataset;
    return surveyed;
}

bool testbed_open(struct testbed *testbed, const struct run_settings *settings, struct error *error)
{
    const char *command = settings->simulated_ns > 0 ? NULL : settings->database.password_command;
    *testbed =
        (struct testbed){.fleet = fleet_start_with_password(&settings->fleet, command, error)};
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
static uint32_t spare_connections(const struct testbed *testbed, const Pb__ServerInfo **tightest)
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
        if (allowed < spare) {
            spare = allowed;
            *tightest = server;
        }
    }
    return (uint32_t)spare;
}

uint32_t testbed_usable_connections(const struct testbed *testbed)
{
    const Pb__ServerInfo *tightest = NULL;
    uint32_t spare = spare_connections(testbed, &tightest);
    uint32_t reserve = spare > 4 * RESERVED_CONNECTIONS ? RESERVED_CONNECTIONS : spare / 4;
    return spare - reserve < MAX_CONNECTIONS ? spare - reserve : MAX_CONNECTIONS;
}

bool testbed_has_room_for_sampling(const struct testbed *testbed, uint32_t connections)
{
    for (size_t i = 0; i < testbed->server_count; i++) {
        if (testbed->servers[i]->behind_pooler)
            return true;
    }
    const Pb__ServerInfo *tightest = NULL;
    return connections + testbed->server_count <= spare_connections(testbed, &tightest);
}

static void add_limit_remedy(struct text *text, const Pb__ConnectionLimit *limit)
{
    if (!limit) {
        text_add(text, "raise its connection limit");
        return;
    }
    struct short_text count = text_count(limit->connections);
    if (limit->holder == PB__CONNECTION_LIMIT__HOLDER__ROLE)
        text_add(text, "raise the role's limit of %s with ALTER ROLE ... CONNECTION LIMIT",
                 count.text);
    else if (limit->holder == PB__CONNECTION_LIMIT__HOLDER__DATABASE)
        text_add(text, "raise the database's limit of %s with ALTER DATABASE ... CONNECTION LIMIT",
                 count.text);
    else
        text_add(text, "raise the server's max_connections of %s", count.text);
    if (limit->reserved_slots > 0)
        text_add(text, ", which includes %s reserved for other roles",
                 text_count(limit->reserved_slots).text);
}

bool testbed_check_connections(const struct testbed *testbed, uint32_t connections,
                               struct error *error)
{
    for (size_t i = 0; i < testbed->server_count; i++) {
        if (testbed->servers[i]->behind_pooler)
            return true;
    }
    const Pb__ServerInfo *tightest = NULL;
    uint32_t spare = spare_connections(testbed, &tightest);
    if (!tightest || connections <= spare)
        return true;
    struct text remedy = {0};
    add_limit_remedy(&remedy, tightest->connection_limit);
    error_set(error,
              "the run needs %s connections and %s can spare %s; ask for fewer connections or "
              "agents, or %s",
              text_count(connections).text,
              testbed->server_count > 1 ? "the endpoints" : "the database", text_count(spare).text,
              remedy.bytes);
    if (testbed->server_count > 1)
        error_wrap(error, "%s has the fewest free connections", tightest->address);
    free(remedy.bytes);
    return false;
}
