#include "controller/run/host_sampler.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "controller/journal/record.h"

#include <string.h>
#include <sys/param.h>

#define SAMPLE_TIMEOUT_NS (5 * NS_PER_S)
// The kernel counts CPU time in ticks of 10 ms, so samples that are closer together than this mean
// nothing.
#define SHORTEST_PERIOD_NS (100 * NS_PER_MS)

static void add_host(struct host_sampler *sampler, struct fleet *fleet, size_t agent,
                     const char *name, Pb__Header *header)
{
    header->watched_hosts[header->n_watched_hosts++] = (char *)name;
    sampler->hosts[sampler->count++] = (struct sampled_host){fleet, agent, .due_ns = -1};
}

static bool is_watched(const struct host_sampler *sampler, const char *host)
{
    for (const struct sampled_host *each = sampler->hosts; each < sampler->hosts + sampler->count;
         each++)
        if (strcmp(fleet_agent(each->fleet, each->agent)->host, host) == 0)
            return true;
    return false;
}

void host_sampler_init(struct host_sampler *sampler, struct fleet *fleet, Pb__Header *header,
                       struct arena *arena)
{
    struct fleet *watchers = fleet_watchers(fleet);
    *sampler = (struct host_sampler){.watchers = watchers};
    header->watched_hosts = arena_new(arena, MAX_WATCHED_HOSTS, sizeof(char *));
    for (size_t i = 0; watchers && i < fleet_size(watchers); i++)
        add_host(sampler, watchers, i, fleet_agent(watchers, i)->name, header);
    // If the database is reached through a pooler, an agent that seems to share the database's host
    // may share only the pooler's.
    bool has_pooler = false;
    for (size_t i = 0; i < header->n_servers; i++)
        has_pooler |= header->servers[i]->behind_pooler;
    for (size_t i = 0; !has_pooler && i < header->n_agents && sampler->count < MAX_WATCHED_HOSTS;
         i++)
        if (header->agents[i]->shares_database_host &&
            !is_watched(sampler, header->agents[i]->host))
            add_host(sampler, fleet, i, header->agents[i]->host, header);
}

void host_sampler_take(struct host_sampler *sampler, const struct fleet *fleet, int64_t now_ns,
                       const Pb__TaskResult *result)
{
    for (uint32_t i = 0; i < sampler->count; i++) {
        struct sampled_host *host = &sampler->hosts[i];
        if (host->fleet != fleet || host->task_id != result->id)
            continue;
        host->task_id = 0;
        if (result->kind_case != PB__TASK_RESULT__KIND_HOST_SAMPLE)
            return;
        Pb__HostSample sample = *result->host_sample;
        int64_t read_ns = MIN(sample.at_ns, host->zero_ns + now_ns);
        sample.at_ns = MAX(read_ns, host->zero_ns + host->due_ns) - host->zero_ns;
        sample.host = i;
        sampler->record(sampler->context, RECORD(HOST_SAMPLE, host_sample, &sample));
    }
}

static void take_from_watchers(struct host_sampler *sampler, int64_t now_ns)
{
    for (struct fleet_event event;
         (event = fleet_next(sampler->watchers, 0)).kind != FLEET_TIMEOUT;) {
        if (event.kind == FLEET_AGENT_LOST)
            log_warning("lost the watcher of %s, so that host's figures end here: %s",
                        fleet_agent(sampler->watchers, event.agent)->name, event.cause);
        else if (event.kind == FLEET_REPORT &&
                 event.report->kind_case == PB__REPORT__KIND_TASK_RESULT)
            host_sampler_take(sampler, sampler->watchers, now_ns, event.report->task_result);
    }
}

void host_sampler_poll(struct host_sampler *sampler, int64_t now_ns, int64_t end_ns)
{
    if (sampler->watchers)
        take_from_watchers(sampler, now_ns);
    for (struct sampled_host *host = sampler->hosts; host < sampler->hosts + sampler->count;
         host++) {
        int64_t next_ns = (MAX(now_ns, host->due_ns) / NS_PER_S + 1) * NS_PER_S;
        int64_t due_ns = host->due_ns < 0 ? 0 : MIN(next_ns, end_ns);
        if (host->task_id || due_ns <= host->due_ns || fleet_agent(host->fleet, host->agent)->lost)
            continue;
        host->zero_ns = sampler->start_ns + fleet_clock(host->fleet, host->agent).offset_ns;
        Pb__SampleHost sample = PB__SAMPLE_HOST__INIT;
        sample.at_agent_clock_ns = host->zero_ns + due_ns;
        Pb__Task *task = TASK(SAMPLE_HOST, sample_host, &sample);
        task->timeout_ns = MAX(due_ns - now_ns, 0) + SAMPLE_TIMEOUT_NS;
        host->task_id = fleet_send_task(host->fleet, host->agent, task);
        host->due_ns = due_ns;
    }
}

int64_t host_sampler_hurry(struct host_sampler *sampler, int64_t now_ns)
{
    if (now_ns % NS_PER_S < SHORTEST_PERIOD_NS)
        return now_ns / NS_PER_S * NS_PER_S;
    for (struct sampled_host *host = sampler->hosts; host < sampler->hosts + sampler->count;
         host++) {
        if (!host->task_id || host->due_ns <= now_ns)
            continue;
        host->due_ns = now_ns;
        fleet_hurry_task(host->fleet, host->agent, host->task_id);
    }
    return now_ns;
}

bool host_sampler_awaits(const struct host_sampler *sampler, int64_t end_ns)
{
    for (const struct sampled_host *host = sampler->hosts; host < sampler->hosts + sampler->count;
         host++)
        if (host->task_id && host->due_ns <= end_ns && !fleet_agent(host->fleet, host->agent)->lost)
            return true;
    return false;
}
