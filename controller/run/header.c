#include "controller/run/header.h"

#include "common/base/bounds.h"
#include "common/base/message.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/measure/rate.h"
#include "common/script/passwords.h"
#include "controller/journal/groups.h"
#include "controller/journal/result_values.h"
#include "controller/run/group_settings.h"
#include "controller/run/joined_header.h"
#include "controller/run/plan.h"
#include "controller/run/tags.h"
#include "controller/verdict/require.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    // With --simulate there is no server to limit the default number of connections. The limit is
    // then SIMULATED_SPARE_CONNECTIONS, or SIMULATED_HEADROOM times the number that the load keeps
    // busy if that is more.
    SIMULATED_SPARE_CONNECTIONS = 1000,
    SIMULATED_HEADROOM = 4,
    // The most connections that a simulated run with a rate gets by default.
    MOST_SIMULATED_CONNECTIONS = 20000,
};

// The latency that is assumed when choosing the default number of connections for a rate.
#define ASSUMED_LATENCY_NS (20 * NS_PER_MS)

static Pb__Workload *make_workload(const struct testbed *testbed,
                                   const struct run_settings *settings, struct arena *arena)
{
    Pb__Workload *workload = message_new(arena, &pb__workload__descriptor);
    workload->units = settings->units ? (uint32_t)settings->units : testbed->units;
    workload->seed = settings->seed;
    workload->simulated = settings->simulated_ns > 0;
    workload->simulated_latency_ns = settings->simulated_ns;
    workload->warmup_ns = settings->warmup_ns;
    workload->duration_ns = settings->duration_ns;
    workload->drain_limit_ns = settings->drain_limit_ns;
    workload->read_only = !testbed->may_write;
    workload->routing = (Pb__Routing)settings->routing;
    workload->rate = rate_settings_message(&settings->rate, settings->duration_ns, arena);
    workload->latency_limit_ns = settings->rate.latency_limit_ns;
    return workload;
}

static void route_to_replicas(Pb__Workload *workload, const struct run_settings *settings,
                              struct arena *arena)
{
    workload->n_for_replicas = settings->uses_replicas ? workload->catalog->n_types : 0;
    workload->for_replicas = arena_new(arena, workload->n_for_replicas, sizeof(protobuf_c_boolean));
    for (size_t type = 0; type < workload->n_for_replicas; type++)
        workload->for_replicas[type] = settings->for_replicas[type];
}

static uint32_t simulated_spare_connections(struct connection_demand demand)
{
    double wanted = SIMULATED_HEADROOM * demand.busy_when_simulated;
    return (uint32_t)fmin(fmax(wanted, SIMULATED_SPARE_CONNECTIONS), MAX_CONNECTIONS);
}

// The default number of connections for a rate: twice the mean number that the peak rate keeps busy
// (Little's law), plus room for each agent's random bursts.
static uint32_t connections_for_rate(const Pb__Header *header)
{
    const Pb__Workload *workload = header->workload;
    int64_t latency_ns = workload->simulated ? workload->simulated_latency_ns : ASSUMED_LATENCY_NS;
    double busy = rate_peak_tps(workload->rate) * clock_seconds(latency_ns);
    double agents = fmin((double)header->n_agents, workload->units);
    return (uint32_t)fmin(ceil(2 * busy + 4 * sqrt(busy * agents) + 4 * agents), MAX_CONNECTIONS);
}

// With scripts, each client has exactly one connection. This decides the number of clients, stores
// it in both `request->units` and `request->connections`, and returns it.
static uint32_t count_clients(struct plan_request *request, bool has_rate)
{
    uint32_t wanted = has_rate ? request->wanted_connections : request->units;
    if (request->connections == 0)
        request->connections = MAX(MIN(wanted, request->default_connections), 1);
    return request->units = request->connections;
}

// Divides one group's warehouses or clients, and its connections, among the agents. `taken` holds
// each agent's connections in the groups planned so far, and this group's are added to it.
static bool plan_agents(Pb__Header *header, const struct testbed *testbed, uint32_t connections,
                        uint32_t *taken, struct connection_demand demand, struct arena *arena,
                        struct error *error)
{
    size_t count = header->n_agents = fleet_size(testbed->fleet);
    header->agents = arena_new(arena, count, sizeof(Pb__AgentPlan *));
    struct plan_agent *offers = arena_new(arena, count, sizeof *offers);
    Pb__Share *shares = arena_new(arena, count, sizeof *shares);
    for (size_t i = 0; i < count; i++) {
        const struct fleet_agent *agent = fleet_agent(testbed->fleet, i);
        offers[i] = (struct plan_agent){agent->weight, agent->cores, agent->threads, taken[i]};
        Pb__AgentPlan *plan = header->agents[i] = message_new(arena, &pb__agent_plan__descriptor);
        plan->name = arena_text(arena, agent->name);
        plan->host = arena_text(arena, agent->host);
        plan->version = arena_text(arena, agent->version);
        plan->cores = agent->cores;
        plan->clock_uncertainty_ns = fleet_clock(testbed->fleet, i).uncertainty_ns;
        plan->share = &shares[i];
    }
    if (demand.clients_per_agent > 0)
        header->workload->units = demand.clients_per_agent * (uint32_t)count;
    bool ranged = header->workload->routing == PB__ROUTING__RANGES && testbed->server_count > 1;
    struct plan_request request = {
        .units = header->workload->units,
        .connections = connections,
        .wanted_connections = demand.per_unit * header->workload->units,
        .default_connections = header->workload->simulated ? simulated_spare_connections(demand)
                                                           : testbed_usable_connections(testbed),
        .routed_endpoints = ranged ? (uint32_t)testbed->server_count : 1,
        .agent_count = count,
        .agents = offers,
    };
    if (header->workload->rate) {
        request.wanted_connections = connections_for_rate(header);
        if (header->workload->simulated)
            request.default_connections =
                MIN(request.wanted_connections, MOST_SIMULATED_CONNECTIONS);
    }
    if (demand.clients_per_agent > 0)
        header->workload->units = count_clients(&request, header->workload->rate != NULL);
    if (!plan_make(&request, shares, error))
        return false;
    for (size_t i = 0; i < count; i++)
        taken[i] += shares[i].connections;
    header->connections = shares[count - 1].first_connection + shares[count - 1].connections;
    return true;
}

// The path with the longest round trip among the endpoints that this agent will use.
static Pb__Path *farthest_path(const struct testbed *testbed, const Pb__Header *header,
                               size_t agent)
{
    const Pb__Share *share = header->agents[agent]->share;
    const Pb__Workload *workload = header->workload;
    size_t count = testbed->server_count, first = 0, used = count;
    if (share_units(share) > 0 && workload->routing == PB__ROUTING__RANGES) {
        first = (share->first_unit - 1) * count / workload->units;
        used = MIN((share->last_unit - 1) * count / workload->units - first + 1, count);
    } else if (share_units(share) > 0) {
        first = share->first_connection;
        used = MIN(share->connections, count);
    }
    const Pb__Path *farthest = NULL;
    for (size_t i = first; i < first + used; i++) {
        const Pb__Path *path = testbed_path(testbed, agent, i % count);
        if (path && (!farthest || path->round_trip_ns > farthest->round_trip_ns))
            farthest = path;
    }
    return (Pb__Path *)farthest;
}

static void describe_hosts(Pb__Header *header, const struct testbed *testbed, struct arena *arena)
{
    for (size_t agent = 0; agent < header->n_agents; agent++)
        header->agents[agent]->path = farthest_path(testbed, header, agent);
    const struct absent_host *absent;
    header->n_absent_hosts = fleet_absent_hosts(testbed->fleet, &absent);
    header->absent_hosts = arena_new(arena, header->n_absent_hosts, sizeof(Pb__AbsentHost *));
    for (size_t i = 0; i < header->n_absent_hosts; i++) {
        header->absent_hosts[i] = message_new(arena, &pb__absent_host__descriptor);
        header->absent_hosts[i]->name = arena_text(arena, absent[i].name);
        // After its first line, the cause may quote the host's own output, which could hold
        // anything. That output is not stored.
        char *cause = arena_text(arena, absent[i].cause), *output = strstr(cause, ":\n");
        if (output)
            *output = '\0';
        header->absent_hosts[i]->cause = cause;
    }
}

struct setting_list {
    const struct run_settings *settings;
    const struct invocation *invocation;
    Pb__Header *header;
    struct arena *arena;
    size_t capacity;
    // The header's first `resolved_count` settings hold the values that the run really uses. What
    // the user gave for those options is not listed again.
    size_t resolved_count;
};

// Whether a setting belongs in the result's list. The list must be valid as a settings file, so
// options that would contradict each other, such as rate and wait-scale, are left out.
static bool applies(const Pb__Workload *workload, const char *name)
{
    const Pb__Rate *rate = workload->rate;
    if (workload->transactions_per_unit > 0 && strcmp(name, "duration") == 0)
        return workload->duration_ns < MAX_PHASE_S * NS_PER_S;
    if (!rate)
        return strcmp(name, "rate") != 0 && strcmp(name, "arrivals") != 0;
    return strcmp(name, "wait-scale") != 0 && !(rate->is_staged && strcmp(name, "duration") == 0);
}

static void add_setting(void *context, const char *name, const char *value)
{
    struct setting_list *list = context;
    Pb__Header *header = list->header;
    if (!applies(header->workload, name) || !run_settings_have_option(list->settings, name))
        return;
    if (header->n_settings == list->capacity) {
        list->capacity = 2 * list->capacity + 32;
        Pb__Setting **grown = arena_new(list->arena, list->capacity, sizeof(Pb__Setting *));
        for (size_t i = 0; i < header->n_settings; i++)
            grown[i] = header->settings[i];
        header->settings = grown;
    }
    Pb__Setting *setting = message_new(list->arena, &pb__setting__descriptor);
    setting->name = arena_text(list->arena, name);
    setting->value = arena_text(list->arena, value);
    const struct option_spec *spec = option_spec_of(list->invocation, name);
    setting->is_incidental = spec && spec->is_incidental;
    header->settings[header->n_settings++] = setting;
}

static void add_given_setting(void *context, const char *name, const char *value)
{
    const struct setting_list *list = context;
    // Leave out the options that concern more than this one run, and the events, which are listed
    // separately. Leave out tags too: they describe this run, for example by its commit, and would
    // be wrong for a later run made from settings.ini.
    if (option_spec_of(list->invocation, name)->scope >= SCOPE_VARIANT ||
        strcmp(name, "tag") == 0 || option_group_has(&event_options, name))
        return;
    for (size_t i = 0; i < list->resolved_count; i++) {
        if (strcmp(list->header->settings[i]->name, name) == 0)
            return;
    }
    add_setting(context, name, value);
}

static void add_number(struct setting_list *list, const char *name, uint64_t value)
{
    add_setting(list, name, arena_format(list->arena, "%" PRIu64, value));
}

static void list_settings(Pb__Header *header, const struct run_settings *settings,
                          const struct invocation *invocation, struct arena *arena)
{
    const Pb__Workload *workload = header->workload;
    struct setting_list list = {settings, invocation, header, .arena = arena};
    if (!workload->script)
        add_number(&list, arena_format(arena, "%ss", workload->catalog->unit), workload->units);
    add_number(&list, "connections", header->connections);
    add_setting(&list, "warmup", text_duration(workload->warmup_ns).text);
    add_setting(&list, "duration", text_duration(workload->duration_ns).text);
    if (workload->rate)
        add_setting(&list, "rate", rate_spelling(workload->rate, arena));
    settings->planner->list_settings(workload, add_setting, &list);
    add_number(&list, "seed", workload->seed);
    if (header->dataset)
        add_setting(&list, "schema", header->dataset->schema);
    for (size_t i = 0; i < settings->database.session_setting_count; i++) {
        const Pb__Setting *setting = settings->database.session_settings[i];
        add_setting(&list, "set", arena_format(arena, "%s=%s", setting->name, setting->value));
    }
    list.resolved_count = header->n_settings;
    options_visit(invocation, add_given_setting, &list);
}

static Pb__Header *plan_group(const struct testbed *testbed, const struct run_settings *settings,
                              const struct invocation *invocation, uint32_t *taken,
                              struct arena *arena, struct error *error)
{
    Pb__Header *header = message_new(arena, &pb__header__descriptor);
    header->version = ORDERSTORM_VERSION;
    header->label = arena_text(arena, settings->label ? settings->label : "");
    tags_record(&settings->tags, header, arena);
    header->n_servers = testbed->server_count;
    header->servers = testbed->servers;
    header->n_replicas = testbed->replica_count;
    header->replicas = testbed->replicas;
    header->dataset = testbed->dataset;
    header->allow_outages = settings->allow_outages || settings->allow_lost_commits;
    header->allow_lost_commits = settings->allow_lost_commits;
    header->allowed_failure_percent = settings->allowed_failure_percent;
    header->workload = make_workload(testbed, settings, arena);
    struct connection_demand demand =
        settings->planner->plan(run_settings_of_workload(settings), header, arena);
    route_to_replicas(header->workload, settings, arena);
    if (!plan_agents(header, testbed, (uint32_t)settings->connections, taken, demand, arena, error))
        return NULL;
    describe_hosts(header, testbed, arena);
    list_settings(header, settings, invocation, arena);
    return header;
}

static void add_event_settings(struct setting_list *list, const struct planned_event *event,
                               const char *name)
{
    struct arena *arena = list->arena;
    add_setting(list, arena_format(arena, "%s.at", name), text_duration(event->at_ns).text);
    if (event->timeout_ns)
        add_setting(list, arena_format(arena, "%s.timeout", name),
                    text_duration(event->timeout_ns).text);
    if (event->sql && (event->file || strchr(event->sql, '\n')))
        add_setting(list, arena_format(arena, "%s.file", name),
                    arena_format(arena, EVENTS_FOLDER "/%s-%s.sql", name,
                                 sql_fingerprint(event->sql).text));
    else if (event->sql)
        add_setting(list, arena_format(arena, "%s.sql", name),
                    sql_without_passwords(event->sql, arena));
}

static void add_events(Pb__Header *header, const struct run_settings *settings,
                       const struct invocation *invocation, struct arena *arena)
{
    struct setting_list list = {settings, invocation, header, .arena = arena,
                                .capacity = header->n_settings};
    header->n_events = settings->events.count;
    header->events = arena_new(arena, header->n_events + 1, sizeof(Pb__Event *));
    for (size_t i = 0; i < header->n_events; i++) {
        header->events[i] = arena_copy(arena, settings->events.messages[i], sizeof(Pb__Event));
        header->events[i]->at_ns = settings->warmup_ns + settings->events.planned[i].at_ns;
        add_event_settings(&list, &settings->events.planned[i], header->events[i]->name);
    }
    for (size_t i = 0; i < header_group_count(header); i++)
        header_of_group(header, i, arena)->workload->reports_due_times = header->n_events > 0;
}

Pb__Header *header_plan(const struct testbed *testbed, const struct run_settings *given,
                        const struct invocation *invocation, struct arena *arena,
                        struct error *error)
{
    struct run_settings settings = *given;
    settings.seed = given->seed_given ? given->seed : (uint32_t)random_unpredictable();
    settings.seed_given = true;
    uint32_t taken_connections[MAX_AGENTS] = {0};
    Pb__Header **parts = arena_new(arena, group_settings_count(&settings), sizeof(Pb__Header *));
    for (size_t i = 0; i < group_settings_count(&settings); i++) {
        struct run_settings own = group_settings_in_force(&settings, i);
        parts[i] = plan_group(testbed_of_group(testbed, i), &own,
                              settings.groups ? &settings.groups[i].invocation : invocation,
                              taken_connections, arena, error);
        if (!parts[i] && settings.groups)
            error_wrap(error, "group %s", settings.groups[i].name);
        if (!parts[i])
            return NULL;
    }
    Pb__Header *header =
        settings.groups ? joined_header_plan(testbed, &settings, parts, arena) : parts[0];
    header->command = invocation->command;
    add_events(header, &settings, invocation, arena);
    require_record(&settings.rules, header, arena);
    return header;
}
