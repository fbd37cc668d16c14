#include "controller/run/site.h"

#include "common/bounds.h"
#include "common/clock.h"
#include "common/message.h"
#include "common/text.h"
#include "controller/dataset/dataset.h"

#include <stdlib.h>
#include <string.h>

#define DESCRIBE_TIMEOUT_NS (30 * NS_PER_S)

enum {
    RESERVED_CONNECTIONS = 5
};

static void forget_survey(struct site *site)
{
    for (size_t i = 0; i < site->server_count; i++)
        message_free(site->servers[i]);
    message_free(site->dataset);
    arena_clear(&site->arena);
    *site = (struct site){.fleet = site->fleet};
}

static bool describe_next_server(struct site *site, struct error *error)
{
    Pb__DescribeServer describe = PB__DESCRIBE_SERVER__INIT;
    Pb__Task task = PB__TASK__INIT;
    task.database = site->database;
    task.endpoint = (uint32_t)site->server_count;
    task.timeout_ns = DESCRIBE_TIMEOUT_NS;
    task.kind_case = PB__TASK__KIND_DESCRIBE_SERVER;
    task.describe_server = &describe;
    Pb__TaskResult *result = fleet_call(site->fleet, &task, error);
    bool described = result && result->kind_case == PB__TASK_RESULT__KIND_SERVER;
    if (described)
        site->servers[site->server_count++] = message_clone(&result->server->base);
    else if (result)
        error_set(error, "an agent did not describe the server; run one version on every machine");
    message_free(result);
    return described;
}

bool site_survey(struct site *site, const struct run_settings *settings, struct error *error)
{
    forget_survey(site);
    site->warehouses = (uint32_t)settings->warehouses;
    if (settings->simulated_ns > 0)
        return true;

    site->database = database_message(&settings->database, &site->arena, error);
    if (!site->database)
        return false;
    size_t endpoint_count = site->database->n_endpoints;
    site->servers = arena_new(&site->arena, endpoint_count, sizeof(Pb__ServerInfo *));
    while (site->server_count < endpoint_count) {
        if (!describe_next_server(site, error))
            return endpoint_count > 1 &&
                   error_wrap(error, "--db number %zu", site->server_count + 1);
    }
    site->dataset = dataset_require(site->fleet, site->database, site->warehouses, error);
    if (!site->dataset)
        return false;
    site->database->schema = site->dataset->schema;
    site->warehouses = site->dataset->warehouses;
    return true;
}

bool site_open(struct site *site, const struct run_settings *settings, struct error *error)
{
    *site = (struct site){.fleet = fleet_start(&settings->fleet, error)};
    return site->fleet && site_survey(site, settings, error);
}

void site_close(struct site *site)
{
    forget_survey(site);
    fleet_stop(site->fleet);
    site->fleet = NULL;
}

// Endpoints get equal parts, so the tightest sets the limit. Those with one address share a server.
uint32_t site_spare_connections(const struct site *site)
{
    uint64_t spare = UINT32_MAX;
    for (size_t i = 0; i < site->server_count; i++) {
        const Pb__ServerInfo *server = site->servers[i];
        if (server->spare_case != PB__SERVER_INFO__SPARE_SPARE_CONNECTIONS)
            continue;
        size_t sharers = 1;
        for (size_t j = 0; j < site->server_count; j++)
            sharers += j != i && strcmp(site->servers[j]->address, server->address) == 0;
        uint64_t allowed = server->spare_connections / sharers * site->server_count;
        spare = allowed < spare ? allowed : spare;
    }
    return (uint32_t)spare;
}

uint32_t site_usable_connections(const struct site *site)
{
    uint32_t spare = site_spare_connections(site);
    uint32_t reserve = spare > 4 * RESERVED_CONNECTIONS ? RESERVED_CONNECTIONS : spare / 4;
    return spare - reserve < MAX_CONNECTIONS ? spare - reserve : MAX_CONNECTIONS;
}

bool site_check_connections(const struct site *site, uint32_t connections, struct error *error)
{
    for (size_t i = 0; i < site->server_count; i++) {
        if (site->servers[i]->behind_pooler)
            return true;
    }
    uint32_t spare = site_spare_connections(site);
    return connections <= spare ||
           error_set(error,
                     "the run needs %s connections and the database can spare %s; ask for fewer "
                     "connections or agents, or raise the server's max_connections",
                     text_count(connections).text, text_count(spare).text);
}
