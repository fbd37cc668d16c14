#include "controller/run/joined_header.h"

#include "common/base/message.h"
#include "controller/run/group_settings.h"
#include "controller/run/header.h"
#include "controller/run/plan.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

static bool is_same_database(const Pb__Header *a, const Pb__Header *b)
{
    for (size_t i = 0; i < a->n_servers * b->n_servers; i++) {
        const Pb__Path *ours = a->servers[i / b->n_servers]->path,
                       *theirs = b->servers[i % b->n_servers]->path;
        if (!ours || !theirs ||
            (ours->system_identifier == theirs->system_identifier &&
             strcmp(ours->database, theirs->database) == 0))
            return true;
    }
    return false;
}

// Returns the name of another group that may write to the tables that this group checks for lost
// commits, or "" if there is none.
static char *find_other_writer(const struct run_settings *settings, Pb__Header *const *parts,
                               size_t group)
{
    const struct workload_planner *planner = settings->groups[group].run.planner;
    for (size_t other = 0; planner->shares_tables && other < settings->group_count; other++)
        if (other != group && !parts[other]->workload->read_only &&
            is_same_database(parts[group], parts[other]) &&
            planner->shares_tables(parts[group], parts[other],
                                   settings->groups[other].run.may_write_unseen))
            return (char *)settings->groups[other].name;
    return "";
}

static Pb__Group *describe_group(const Pb__Header *part, const struct testbed *testbed,
                                 struct arena *arena)
{
    Pb__Group *group = message_new(arena, &pb__group__descriptor);
    group->workload = part->workload;
    group->dataset = part->dataset;
    group->allow_conflicts = part->allow_conflicts;
    group->allowed_failure_percent = part->allowed_failure_percent;
    group->n_endpoints = testbed->server_count;
    group->endpoints = testbed->endpoints_in_run;
    group->n_shares = part->n_agents;
    group->shares = arena_new(arena, part->n_agents, sizeof(Pb__Share *));
    for (size_t agent = 0; agent < part->n_agents; agent++)
        group->shares[agent] = part->agents[agent]->share;
    return group;
}

// Adds up each agent's shares of all groups. In the header of the groups together, each connection
// counts as one unit of work, and `loops` is the number of threads that the agent's groups share.
static void join_agents(Pb__Header *header, const struct fleet *fleet, Pb__Header *const *parts,
                        struct arena *arena)
{
    header->connections = 0;
    header->agents = arena_new(arena, header->n_agents, sizeof(Pb__AgentPlan *));
    for (size_t agent = 0; agent < header->n_agents; agent++) {
        Pb__AgentPlan *plan = header->agents[agent] =
            arena_copy(arena, parts[0]->agents[agent], sizeof *plan);
        Pb__Share *share = plan->share = message_new(arena, &pb__share__descriptor);
        uint32_t all_loops = 0;
        for (size_t i = 0; i < header->n_groups; i++) {
            const Pb__AgentPlan *own = parts[i]->agents[agent];
            if (own->share->connections > 0 && share->connections == 0)
                plan->path = own->path;
            share->connections += own->share->connections;
            share->loops = MAX(share->loops, own->share->loops);
            all_loops += own->share->loops;
        }
        uint32_t threads = fleet_agent(fleet, agent)->threads;
        threads = threads ? threads : MIN(plan->cores, share->connections / CONNECTIONS_PER_LOOP);
        share->loops = MAX(share->loops, MIN(threads, all_loops));
        share->first_connection = header->connections;
        header->connections += share->connections;
        share->first_unit = share->connections ? share->first_connection + 1 : 0;
        share->last_unit = share->connections ? header->connections : 0;
    }
}

static void join_workloads(Pb__Header *header, const struct run_settings *settings,
                           Pb__Header *const *parts, struct arena *arena)
{
    Pb__Workload *workload = header->workload = message_new(arena, &pb__workload__descriptor);
    Pb__Catalog *catalog = workload->catalog =
        arena_copy(arena, settings->joined_catalog, sizeof *catalog);
    workload->units = header->connections;
    workload->seed = settings->seed;
    workload->simulated = settings->simulated_ns > 0;
    workload->simulated_latency_ns = settings->simulated_ns;
    workload->warmup_ns = settings->warmup_ns;
    workload->duration_ns = settings->duration_ns;
    workload->drain_limit_ns = settings->drain_limit_ns;
    workload->read_only = workload->counts_crossing = true;
    workload->deck = arena_new(arena, catalog->n_types, sizeof *workload->deck);
    catalog->groups = arena_new(arena, catalog->n_groups, sizeof(Pb__TypeGroup *));
    for (size_t i = 0; i < catalog->n_groups; i++) {
        Pb__Workload *own = parts[i]->workload;
        own->idles_in_warmup = settings->groups[i].start_ns > 0;
        workload->read_only &= own->read_only;
        catalog->groups[i] =
            arena_copy(arena, settings->joined_catalog->groups[i], sizeof(Pb__TypeGroup));
        catalog->groups[i]->from_ns = catalog_load_start_ns(own);
        catalog->groups[i]->until_ns = catalog_end_ns(own) < catalog_end_ns(workload)
                                           ? catalog_end_ns(own)
                                           : 2 * MAX_PHASE_S * NS_PER_S;
        for (size_t type = 0; type < own->catalog->n_types; type++)
            workload->deck[workload->n_deck++] = type < own->n_deck ? own->deck[type] : 0;
    }
}

static void add_setting(Pb__Header *header, const char *group, Pb__Setting setting,
                        struct arena *arena)
{
    if (group)
        setting.name = arena_format(arena, "%s.%s", group, setting.name);
    header->settings[header->n_settings++] = arena_copy(arena, &setting, sizeof setting);
}

static Pb__Setting setting_of(const char *name, const char *value, struct arena *arena)
{
    Pb__Setting setting = PB__SETTING__INIT;
    setting.name = (char *)name;
    setting.value = arena_text(arena, value);
    return setting;
}

// Builds the list of settings for all groups together. An option that can differ between groups is
// listed once for each, as GROUP.option.
static void join_settings(Pb__Header *header, const struct run_settings *settings,
                          Pb__Header *const *parts, struct arena *arena)
{
    size_t room = 3, warnings = 1;
    for (size_t i = 0; i < header->n_groups; i++) {
        room += parts[i]->n_settings + 2;
        warnings += parts[i]->n_warnings;
    }
    header->n_settings = header->n_warnings = 0;
    header->settings = arena_new(arena, room, sizeof(Pb__Setting *));
    header->warnings = arena_new(arena, warnings, sizeof(char *));
    add_setting(header, NULL, setting_of("warmup", text_duration(settings->warmup_ns).text, arena),
                arena);
    add_setting(header, NULL,
                setting_of("duration", text_duration(settings->duration_ns).text, arena), arena);
    add_setting(header, NULL,
                setting_of("seed", arena_format(arena, "%" PRIu64, settings->seed), arena), arena);
    for (size_t i = 0; i < header->n_groups; i++) {
        const struct group_settings *group = &settings->groups[i];
        for (size_t at = 0; at < parts[i]->n_settings; at++) {
            Pb__Setting setting = *parts[i]->settings[at];
            bool is_seed = strcmp(setting.name, "seed") == 0;
            if (strcmp(setting.name, "script") == 0)
                setting.value =
                    arena_format(arena, GROUPS_FOLDER "/%s/%s", group->name, setting.value);
            if (group_may_have(setting.name) && (!is_seed || group->has_own_seed))
                add_setting(header, group->name, setting, arena);
            else if (i == 0 && !is_seed && strcmp(setting.name, "warmup") != 0 &&
                     strcmp(setting.name, "duration") != 0)
                add_setting(header, NULL, setting, arena);
        }
        for (size_t at = 0; at < parts[i]->n_warnings; at++)
            header->warnings[header->n_warnings++] = parts[i]->warnings[at];
    }
}

Pb__Header *joined_header_plan(const struct testbed *testbed, const struct run_settings *settings,
                               Pb__Header *const *parts, struct arena *arena)
{
    Pb__Header *header = arena_copy(arena, parts[0], sizeof *header);
    header->label = arena_text(arena, settings->label ? settings->label : "");
    header->dataset = NULL;
    header->allow_conflicts = false;
    header->allowed_failure_percent = 0;
    header->allow_outages = settings->allow_outages || settings->allow_lost_commits;
    header->allow_lost_commits = settings->allow_lost_commits;
    header->n_servers = testbed->server_count;
    header->servers = testbed->servers;
    header->n_groups = settings->group_count;
    header->groups = arena_new(arena, header->n_groups, sizeof(Pb__Group *));
    for (size_t i = 0; i < header->n_groups; i++) {
        header->groups[i] = describe_group(parts[i], &testbed->groups[i], arena);
        header->groups[i]->other_writer = find_other_writer(settings, parts, i);
        header->groups[i]->has_own_database = settings->groups[i].has_own_database;
    }
    join_agents(header, testbed->fleet, parts, arena);
    join_workloads(header, settings, parts, arena);
    join_settings(header, settings, parts, arena);
    return header;
}
