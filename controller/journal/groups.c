#include "controller/journal/groups.h"

#include <sys/param.h>

size_t header_group_count(const Pb__Header *run)
{
    return MAX(run->n_groups, 1);
}

Pb__Header *header_of_group(const Pb__Header *run, size_t index, struct arena *arena)
{
    if (run->n_groups == 0)
        return (Pb__Header *)run;
    const Pb__Group *group = run->groups[index];
    Pb__Header *header = arena_copy(arena, run, sizeof *run);
    header->n_groups = header->n_settings = header->n_warnings = header->n_watched_hosts = 0;
    header->workload = group->workload;
    header->dataset = group->dataset;
    header->allow_conflicts = group->allow_conflicts;
    header->allowed_failure_percent = group->allowed_failure_percent;
    header->other_writer = group->other_writer;
    header->connections = 0;
    header->agents = arena_new(arena, run->n_agents, sizeof(Pb__AgentPlan *));
    for (size_t i = 0; i < run->n_agents; i++) {
        header->agents[i] = arena_copy(arena, run->agents[i], sizeof(Pb__AgentPlan));
        header->agents[i]->share = group->shares[i];
        header->connections += group->shares[i]->connections;
    }
    header->n_servers = group->n_endpoints;
    header->servers = arena_new(arena, group->n_endpoints + 1, sizeof(Pb__ServerInfo *));
    for (size_t i = 0; i < group->n_endpoints; i++)
        header->servers[i] = run->servers[group->endpoints[i]];
    return header;
}

int header_endpoint_in_group(const Pb__Header *run, size_t index, uint32_t endpoint)
{
    const Pb__Group *group = run->groups[index];
    for (size_t i = 0; i < group->n_endpoints; i++)
        if (group->endpoints[i] == endpoint)
            return (int)i;
    return -1;
}
