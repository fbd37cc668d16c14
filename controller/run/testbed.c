#include "controller/run/testbed.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/sqlstate.h"
#include "common/base/text.h"
#include "controller/run/group_settings.h"
#include "controller/run/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define CHECK_TIMEOUT_NS (60 * NS_PER_S)

enum {
    RESERVED_CONNECTIONS = 5
};

static void forget_survey(struct testbed *testbed)
{
    for (size_t i = 0; i < testbed->group_count; i++)
        forget_survey(&testbed->groups[i]);
    for (size_t i = 0; !testbed->groups && i < testbed->server_count + testbed->replica_count; i++)
        message_free(testbed->servers[i]);
    message_free(testbed->dataset);
    paths_fini(&testbed->paths);
    arena_clear(&testbed->arena);
    *testbed = (struct testbed){.fleet = testbed->fleet};
}

// Has an agent run `task` against one endpoint. It is meant for tasks that only pass or fail.
static bool check_endpoint(const struct testbed *testbed, Pb__Task *task, uint32_t endpoint,
                           struct error *error)
{
    task->endpoint = endpoint;
    task->timeout_ns = CHECK_TIMEOUT_NS;
    Pb__TaskResult *result =
        fleet_call(testbed->fleet, testbed->database, task, PB__TASK_RESULT__KIND__NOT_SET, error);
    bool has_passed = result != NULL;
    if (has_passed && result->primary_subscriptions)
        testbed->database->primary_subscriptions = result->primary_subscriptions;
    message_free(result);
    return has_passed;
}

// Asks each server whether a new session really has every value of --set.
static bool verify_session_settings(const struct testbed *testbed, struct error *error)
{
    const Pb__Database *database = testbed->database;
    Pb__Task *task =
        TASK(CHECK_SETTINGS, check_settings, &(Pb__CheckSettings)PB__CHECK_SETTINGS__INIT);
    for (uint32_t i = 0;
         database->n_session_settings > 0 && i < database->n_endpoints + database->n_replicas; i++)
        if (!check_endpoint(testbed, task, i, error))
            return false;
    return true;
}

static bool describe_replicas(struct testbed *testbed, struct error *error)
{
    Pb__Task *task = TASK(CHECK_REPLICA, check_replica, &(Pb__CheckReplica)PB__CHECK_REPLICA__INIT);
    for (uint32_t i = 0; i < testbed->database->n_replicas; i++) {
        uint32_t endpoint = (uint32_t)testbed->server_count + i;
        testbed->replicas[i] =
            check_endpoint(testbed, task, endpoint, error)
                ? fleet_describe_server(testbed->fleet, testbed->database, endpoint, error)
                : NULL;
        if (!testbed->replicas[i])
            return error_wrap(error, "--replica number %u", i + 1);
        testbed->replica_count++;
        testbed->database->behind_pooler |= testbed->replicas[i]->behind_pooler;
    }
    return true;
}

// Decides how to treat scripts that may or may not write. If every endpoint leads to a writable
// server, the run insists on writable servers, also after a failover. Otherwise it accepts a
// read-only server.
static bool prefer_writable(struct testbed *testbed, struct error *error)
{
    Pb__Database *database = testbed->database;
    database->must_write = database->may_only_read = true;
    size_t writable = 0;
    for (uint32_t i = 0; i < database->n_endpoints; i++) {
        Pb__ServerInfo *server = fleet_describe_server(testbed->fleet, database, i, error);
        if (!server && !strstr(error->message, READ_ONLY_SERVER_WORDS))
            return database->n_endpoints > 1 && error_wrap(error, "--db number %u", i + 1);
        writable += server != NULL;
        message_free(server);
    }
    database->must_write = writable == database->n_endpoints;
    testbed->may_write = writable > 0;
    return true;
}

// A group of the run that logs in exactly as `testbed` does and was surveyed before it, or NULL.
static const struct testbed *find_twin(const struct testbed *run, const struct testbed *testbed)
{
    for (size_t i = 0; i < run->group_count && &run->groups[i] != testbed; i++) {
        const Pb__Database *database = run->groups[i].database;
        if (database && message_equals(&database->base, &testbed->database->base))
            return &run->groups[i];
    }
    return NULL;
}

// Surveys the servers and the data for one group, and fills in its `testbed`. In a run without
// groups, `testbed` and `run` are the same.
static bool survey_group(const struct testbed *run, struct testbed *testbed,
                         const struct run_settings *settings, struct error *error)
{
    testbed->units = (uint32_t)settings->units;
    testbed->may_write = settings->database.must_write;
    if (settings->simulated_ns > 0)
        return paths_survey(&testbed->paths, testbed->fleet, NULL, true, error);

    testbed->database = database_message(&settings->database, &testbed->arena, error);
    bool only_reads = !settings->database.must_write && !settings->may_write_unseen;
    if (!testbed->database ||
        !paths_survey(&testbed->paths, testbed->fleet, testbed->database, only_reads, error) ||
        (settings->may_write_unseen && !prefer_writable(testbed, error)) ||
        !verify_session_settings(testbed, error))
        return false;
    size_t endpoint_count = testbed->database->n_endpoints;
    testbed->servers = arena_new(&testbed->arena, endpoint_count + testbed->database->n_replicas,
                                 sizeof(Pb__ServerInfo *));
    testbed->replicas = testbed->servers + endpoint_count;
    const struct testbed *twin = find_twin(run, testbed);
    for (uint32_t i = 0; i < endpoint_count; i++) {
        testbed->servers[i] =
            twin ? message_clone(&twin->servers[i]->base)
                 : fleet_describe_server(testbed->fleet, testbed->database, i, error);
        if (!testbed->servers[i])
            return endpoint_count > 1 && error_wrap(error, "--db number %u", i + 1);
        testbed->server_count++;
        testbed->database->behind_pooler |= testbed->servers[i]->behind_pooler;
    }
    testbed->uses_replicas = settings->uses_replicas;
    testbed->reads_wal_positions = testbed->database->n_replicas > 0 &&
                                   run_settings_use_scripts(settings) && testbed->may_write;
    if (!describe_replicas(testbed, error))
        return false;
    struct workload_survey found = {.units = testbed->units};
    bool surveyed = settings->planner->survey(run_settings_of_workload(settings), testbed->fleet,
                                              testbed->database, &found, error);
    testbed->units = found.units;
    testbed->dataset = found.dataset;
    return surveyed;
}

static bool borrow_servers(struct testbed *run, struct testbed *group, struct error *error)
{
    if (!run->database) {
        run->database = arena_copy(&run->arena, group->database, sizeof *run->database);
        run->database->n_endpoints = run->database->n_session_settings = 0;
        run->database->endpoints = arena_new(&run->arena, MAX_ENDPOINTS, sizeof(char *));
        run->replicas = run->servers =
            arena_new(&run->arena, MAX_ENDPOINTS, sizeof(Pb__ServerInfo *));
    }
    Pb__Database *database = run->database;
    database->must_write &= group->database->must_write;
    database->behind_pooler |= group->database->behind_pooler;
    if (strcmp(database->database_name, group->database->database_name) != 0)
        return error_set(error, "a copy of the database cannot serve a group that has a db of its "
                                "own; leave that line out, or use `before` to reset the databases");
    group->endpoints_in_run = arena_new(&group->arena, group->server_count, sizeof(uint32_t));
    for (size_t i = 0; i < group->server_count; i++) {
        uint32_t at = 0;
        while (at < run->server_count &&
               strcmp(database->endpoints[at], group->database->endpoints[i]) != 0)
            at++;
        if (at == MAX_ENDPOINTS)
            return error_set(
                error, "the groups have more than %d different db together; let some share one",
                MAX_ENDPOINTS);
        if (at == run->server_count) {
            database->endpoints[database->n_endpoints++] = group->database->endpoints[i];
            run->servers[run->server_count++] = group->servers[i];
        }
        group->endpoints_in_run[i] = at;
    }
    return true;
}

bool testbed_survey(struct testbed *testbed, const struct run_settings *settings,
                    struct error *error)
{
    forget_survey(testbed);
    if (settings->group_count == 0)
        return survey_group(testbed, testbed, settings, error);
    testbed->groups = arena_new(&testbed->arena, settings->group_count, sizeof *testbed->groups);
    for (size_t i = 0; i < settings->group_count; i++) {
        struct run_settings own = group_settings_in_force(settings, i);
        struct testbed *group = &testbed->groups[testbed->group_count++];
        group->fleet = testbed->fleet;
        if (!survey_group(testbed, group, &own, error) ||
            (group->database && !borrow_servers(testbed, group, error)))
            return error_wrap(error, "group %s", settings->groups[i].name);
        testbed->may_write |= group->may_write;
    }
    return true;
}

const struct testbed *testbed_of_group(const struct testbed *testbed, size_t group)
{
    return testbed->groups ? &testbed->groups[group] : testbed;
}

bool testbed_open(struct testbed *testbed, const struct run_settings *settings, struct error *error)
{
    const char *command = settings->simulated_ns > 0 ? NULL : settings->database.password_command;
    *testbed =
        (struct testbed){.fleet = fleet_start_with_password(&settings->fleet, command, error)};
    if (!testbed->fleet)
        return false;
    while (!testbed_survey(testbed, settings, error)) {
        if (!database_ask_for_password(&settings->database, error))
            return false;
        error->message[0] = '\0';
    }
    testbed_warn_of_poolers(testbed);
    return true;
}

const Pb__Path *testbed_path(const struct testbed *testbed, size_t agent, size_t endpoint)
{
    return fleet_is_local(testbed->fleet) ? testbed->servers[endpoint]->path
                                          : paths_of(&testbed->paths, agent, endpoint);
}

void testbed_warn_of_poolers(const struct testbed *testbed)
{
    for (size_t i = 0; i < testbed->server_count; i++) {
        if (testbed->servers[i]->behind_pooler)
            log_warning("%s is a pooler or proxy; any queueing in it will count as database time",
                        testbed->servers[i]->address);
    }
}

void testbed_close(struct testbed *testbed)
{
    forget_survey(testbed);
    fleet_stop(testbed->fleet);
    testbed->fleet = NULL;
}

// How many connections the run can open in all. They are divided equally among the endpoints, so
// the endpoint with the fewest free slots sets the limit. Endpoints with the same address share one
// server's slots.
static uint32_t spare_connections(const struct testbed *testbed, const Pb__ServerInfo **tightest)
{
    uint64_t spare = UINT32_MAX;
    for (size_t i = 0; i < testbed->server_count; i++) {
        const Pb__ServerInfo *server = testbed->servers[i];
        if (server->spare_case != PB__SERVER_INFO__SPARE_SPARE_CONNECTIONS)
            continue;
        size_t endpoints_at_address = 1;
        for (size_t j = 0; j < testbed->server_count; j++)
            endpoints_at_address +=
                j != i && strcmp(testbed->servers[j]->address, server->address) == 0;
        uint64_t allowed = server->spare_connections / endpoints_at_address * testbed->server_count;
        if (allowed < spare) {
            spare = allowed;
            *tightest = server;
        }
    }
    return (uint32_t)spare;
}

// An upper bound on the number of event loops in the fleet, for use before the run is planned.
static uint32_t count_loops(const struct testbed *testbed, uint32_t connections)
{
    uint64_t asked = 0, agents = 0, cores = 0;
    for (size_t i = 0; i < fleet_size(testbed->fleet); i++) {
        const struct fleet_agent *agent = fleet_agent(testbed->fleet, i);
        asked += agent->threads;
        agents += agent->threads == 0;
        cores += agent->threads == 0 ? agent->cores : 0;
    }
    return (uint32_t)MIN(asked + MIN(cores, agents + connections / CONNECTIONS_PER_LOOP),
                         connections);
}

// The connections to reserve on the primaries. Reading WAL positions takes one more for each loop
// on the first endpoint. Since all endpoints are given equal shares, that many are reserved on
// each.
static uint32_t primary_connections(const struct testbed *testbed, uint32_t connections)
{
    uint32_t readers = testbed->reads_wal_positions ? count_loops(testbed, connections) : 0;
    return connections + readers * (uint32_t)testbed->server_count;
}

// The connections that each replica must take: its share of those for reads, one for each loop to
// measure lag, and one for statistics.
static uint32_t replica_connections(const struct testbed *testbed, uint32_t connections)
{
    size_t companions = testbed->uses_replicas ? howmany(connections, testbed->replica_count) : 0;
    return (uint32_t)companions + count_loops(testbed, connections) + 1;
}

// Returns the first replica that has too few free slots for a run with `connections` connections,
// or NULL.
static const Pb__ServerInfo *find_full_replica(const struct testbed *testbed, uint32_t connections)
{
    for (size_t i = 0; i < testbed->replica_count; i++) {
        const Pb__ServerInfo *replica = testbed->replicas[i];
        if (!replica->behind_pooler &&
            replica->spare_case == PB__SERVER_INFO__SPARE_SPARE_CONNECTIONS &&
            replica->spare_connections < replica_connections(testbed, connections))
            return replica;
    }
    return NULL;
}

uint32_t testbed_usable_connections(const struct testbed *testbed)
{
    const Pb__ServerInfo *tightest = NULL;
    uint32_t spare = spare_connections(testbed, &tightest);
    uint32_t reserve = spare > 4 * RESERVED_CONNECTIONS ? RESERVED_CONNECTIONS : spare / 4;
    uint32_t usable = MIN(spare - reserve, MAX_CONNECTIONS);
    while (usable > 1 && (primary_connections(testbed, usable) > spare - reserve ||
                          find_full_replica(testbed, usable)))
        usable -= 1 + usable / 1000;
    return usable;
}

bool testbed_has_room_for_sampling(const struct testbed *testbed, uint32_t connections)
{
    for (size_t i = 0; i < testbed->server_count; i++) {
        if (testbed->servers[i]->behind_pooler)
            return true;
    }
    const Pb__ServerInfo *tightest = NULL;
    return primary_connections(testbed, connections) + testbed->server_count <=
           spare_connections(testbed, &tightest);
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

static bool check_replica_connections(const struct testbed *testbed, uint32_t connections,
                                      struct error *error)
{
    const Pb__ServerInfo *full = find_full_replica(testbed, connections);
    if (!full)
        return true;
    struct text remedy = {0};
    add_limit_remedy(&remedy, full->connection_limit);
    error_set(error,
              "the run needs up to %s connections on the replica %s, which can spare %s; ask for "
              "fewer connections, or %s",
              text_count(replica_connections(testbed, connections)).text, full->address,
              text_count(full->spare_connections).text, remedy.bytes);
    free(remedy.bytes);
    return false;
}

bool testbed_check_connections(const struct testbed *testbed, uint32_t connections,
                               struct error *error)
{
    if (!check_replica_connections(testbed, connections, error))
        return false;
    for (size_t i = 0; i < testbed->server_count; i++) {
        if (testbed->servers[i]->behind_pooler)
            return true;
    }
    const Pb__ServerInfo *tightest = NULL;
    uint32_t spare = spare_connections(testbed, &tightest);
    uint32_t needed = primary_connections(testbed, connections);
    if (!tightest || needed <= spare)
        return true;
    struct text remedy = {0};
    add_limit_remedy(&remedy, tightest->connection_limit);
    error_set(error,
              "the run needs %s connections%s and %s can spare %s; ask for fewer connections or "
              "agents, or %s",
              text_count(needed).text,
              needed > connections ? ", with those that measure the replicas' lag," : "",
              testbed->server_count > 1 ? "the endpoints" : "the database", text_count(spare).text,
              remedy.bytes);
    if (testbed->server_count > 1)
        error_wrap(error, "%s has the fewest free connections", tightest->address);
    free(remedy.bytes);
    return false;
}
