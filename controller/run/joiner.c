#include "controller/run/joiner.h"

#include "common/base/message.h"
#include "common/measure/catalog.h"
#include "common/measure/tally.h"
#include "controller/journal/record.h"
#include "controller/run/merger.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    STATUS_PERIOD_S = 5
};

struct joined_agent {
    uint32_t unfinished_groups;
    bool is_lost;
    int64_t link_down_until_ns;
    Pb__AgentStatus *statuses[MAX_GROUPS];
};

struct joiner {
    const Pb__Header *header;
    void (*record)(void *context, const Pb__Record *entry);
    void *context;
    struct merger *merger;
    bool has_stopped;
    uint64_t written_endpoints; // Bit n is set if some group writes to endpoint n.
    struct arena status_arena;
    struct joined_agent agents[];
};

struct joiner *joiner_new(const Pb__Header *header,
                          void (*record)(void *context, const Pb__Record *entry), void *context)
{
    struct joiner *joiner =
        memory_new(1, sizeof *joiner + header->n_agents * sizeof *joiner->agents);
    *joiner =
        (struct joiner){header, record, context,
                        .merger = merger_of_groups(header->n_groups, header->n_agents,
                                                   header->workload->catalog, header->n_servers)};
    for (size_t i = 0; i < header->n_groups; i++) {
        const Pb__Group *group = header->groups[i];
        for (size_t agent = 0; agent < header->n_agents; agent++)
            joiner->agents[agent].unfinished_groups += share_units(group->shares[agent]) > 0;
        for (size_t at = 0; !group->workload->read_only && at < group->n_endpoints; at++)
            joiner->written_endpoints |= UINT64_C(1) << group->endpoints[at];
    }
    return joiner;
}

void joiner_free(struct joiner *joiner)
{
    if (!joiner)
        return;
    for (size_t agent = 0; agent < joiner->header->n_agents; agent++)
        for (size_t group = 0; group < joiner->header->n_groups; group++)
            message_free(joiner->agents[agent].statuses[group]);
    arena_clear(&joiner->status_arena);
    merger_free(joiner->merger);
    free(joiner);
}

// Combines an agent's statuses from all groups into one. Counts are added. CPU and memory belong to
// the process, so the latest values are taken. Latencies and loads are those of the worst group.
static Pb__AgentStatus *join_statuses(const struct joiner *joiner, size_t agent,
                                      struct arena *arena)
{
    Pb__AgentStatus *all = message_new(arena, &pb__agent_status__descriptor);
    Pb__LoopLoad *busiest = message_new(arena, &pb__loop_load__descriptor);
    all->agent = (uint32_t)agent;
    all->time = message_new(arena, &pb__time_split__descriptor);
    all->n_loops = 1;
    all->loops = arena_copy(arena, (const void *)&busiest, sizeof(Pb__LoopLoad *));
    for (size_t group = 0; group < joiner->header->n_groups; group++) {
        const Pb__AgentStatus *own = joiner->agents[agent].statuses[group];
        if (!own)
            continue;
        all->leading_count = all->transactions += own->transactions;
        all->retransmitted += own->retransmitted;
        message_add_counters(all->time, own->time);
        if (own->cpu_s >= all->cpu_s) { // CPU time only grows, so this status is the latest
            all->cpu_s = own->cpu_s;
            all->recent_cpu_cores = own->recent_cpu_cores;
        }
        all->peak_rss_bytes = MAX(all->peak_rss_bytes, own->peak_rss_bytes);
        all->start_lag_ns = MAX(all->start_lag_ns, own->start_lag_ns);
        all->clock_error_ns = MAX(all->clock_error_ns, own->clock_error_ns);
        all->latency_p99_us = MAX(all->latency_p99_us, own->latency_p99_us);
        busiest->lag_p99_us = all->lag_p99_us = MAX(all->lag_p99_us, own->lag_p99_us);
        busiest->lag_max_us = all->lag_max_us = MAX(all->lag_max_us, own->lag_max_us);
        all->recent_busy_share = fmax(all->recent_busy_share, own->recent_busy_share);
        all->recent_lag_p99_us = MAX(all->recent_lag_p99_us, own->recent_lag_p99_us);
        all->recent_connection_wait_p99_us =
            MAX(all->recent_connection_wait_p99_us, own->recent_connection_wait_p99_us);
        for (size_t loop = 0; loop < own->n_loops; loop++)
            busiest->busy_share = fmax(busiest->busy_share, own->loops[loop]->busy_share);
    }
    return all;
}

const Pb__AgentStatus *joiner_take_status(struct joiner *joiner, size_t group,
                                          const Pb__AgentStatus *status)
{
    Pb__AgentStatus **latest = &joiner->agents[status->agent].statuses[group];
    message_free(*latest);
    *latest = message_clone(&status->base);
    arena_clear(&joiner->status_arena);
    return join_statuses(joiner, status->agent, &joiner->status_arena);
}

static void record_statuses(struct joiner *joiner)
{
    struct arena arena = {0};
    Pb__AgentStatuses list = PB__AGENT_STATUSES__INIT;
    list.statuses = arena_new(&arena, joiner->header->n_agents, sizeof(Pb__AgentStatus *));
    for (size_t agent = 0; agent < joiner->header->n_agents; agent++)
        if (joiner->agents[agent].unfinished_groups > 0)
            list.statuses[list.n_statuses++] = join_statuses(joiner, agent, &arena);
    joiner->record(joiner->context, RECORD(STATUSES, statuses, &list));
    arena_clear(&arena);
}

static void record_whole_seconds(struct joiner *joiner)
{
    struct arena arena = {0};
    for (Pb__Interval *whole; (whole = merger_take(joiner->merger, &arena)); arena_clear(&arena)) {
        joiner->record(joiner->context, RECORD(INTERVAL, interval, whole));
        if (whole->second % MAX(joiner->header->n_agents / 10, STATUS_PERIOD_S) == 0)
            record_statuses(joiner);
    }
}

// Copies a group's tallies for each endpoint, and changes their endpoint numbers from the group's
// own to those that all groups share. A group with a single endpoint sends no such tallies, so they
// are made from its tallies for each type.
static Pb__EndpointTally **move_endpoints(const Pb__Group *group, const Pb__Interval *own,
                                          bool measured, size_t *count, struct arena *arena)
{
    Pb__EndpointTally **given = measured ? own->endpoints : own->unmeasured_endpoints;
    size_t given_count = measured ? own->n_endpoints : own->n_unmeasured_endpoints;
    Pb__EndpointTally **moved =
        arena_new(arena, given_count + own->n_tallies + 1, sizeof(Pb__EndpointTally *));
    *count = 0;
    for (size_t i = 0; i < given_count; i++) {
        Pb__EndpointTally *tally = moved[(*count)++] = arena_copy(arena, given[i], sizeof *tally);
        tally->endpoint = group->endpoints[tally->endpoint];
        tally->leading_count = outcomes_completed(tally->outcomes);
    }
    for (size_t i = 0; group->n_endpoints == 1 && i < own->n_tallies; i++) {
        if ((own->tallies[i]->measured != 0) != measured)
            continue;
        Pb__EndpointTally *tally = moved[(*count)++] =
            message_new(arena, &pb__endpoint_tally__descriptor);
        tally->endpoint = group->endpoints[0];
        tally->outcomes = own->tallies[i]->outcomes;
        tally->latency_us = own->tallies[i]->latency_us;
        tally->leading_count = outcomes_completed(tally->outcomes);
    }
    return moved;
}

// Changes the endpoint numbers in a group's Service messages from the group's own to those that all
// groups share. A read-only group's messages are dropped if another group writes to that endpoint,
// since successful reads would hide an outage of writes.
static void move_service(const struct joiner *joiner, const Pb__Group *group,
                         Pb__Interval *interval, struct arena *arena)
{
    Pb__Service **given = interval->service;
    size_t count = interval->n_service;
    interval->service = arena_new(arena, count + 1, sizeof(Pb__Service *));
    interval->n_service = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t endpoint =
            given[i]->endpoint < group->n_endpoints ? group->endpoints[given[i]->endpoint] : 0;
        if (group->workload->read_only && joiner->written_endpoints >> endpoint & 1)
            continue;
        interval->service[interval->n_service] = arena_copy(arena, given[i], sizeof **given);
        interval->service[interval->n_service++]->endpoint = endpoint;
    }
}

static void take_second(struct joiner *joiner, size_t index, const Pb__Interval *own)
{
    const Pb__Group *group = joiner->header->groups[index];
    struct arena arena = {0};
    Pb__Interval interval = *own;
    interval.rate = NULL;
    interval.tallies = arena_new(&arena, own->n_tallies + 1, sizeof(Pb__Tally *));
    for (size_t i = 0; i < own->n_tallies; i++) {
        interval.tallies[i] = arena_copy(&arena, own->tallies[i], sizeof(Pb__Tally));
        interval.tallies[i]->type += joiner->header->workload->catalog->groups[index]->first_type;
    }
    interval.endpoints = move_endpoints(group, own, true, &interval.n_endpoints, &arena);
    interval.unmeasured_endpoints =
        move_endpoints(group, own, false, &interval.n_unmeasured_endpoints, &arena);
    move_service(joiner, group, &interval, &arena);
    merger_add_merged(joiner->merger, index, &interval);
    arena_clear(&arena);
    record_whole_seconds(joiner);
}

static void take_finish(struct joiner *joiner, size_t group, const Pb__AgentFinished *own)
{
    Pb__RunFinished report = PB__RUN_FINISHED__INIT;
    report.status = (Pb__AgentStatus *)joiner_take_status(joiner, group, own->report->status);
    Pb__AgentFinished finished = *own;
    finished.report = &report;
    if (--joiner->agents[own->agent].unfinished_groups == 0)
        joiner->record(joiner->context, RECORD(AGENT_FINISHED, agent_finished, &finished));
}

static void take_loss(struct joiner *joiner, size_t group, const Pb__Record *entry)
{
    uint32_t index = entry->agent_lost->agent;
    struct joined_agent *agent = &joiner->agents[index];
    bool had_work = share_units(joiner->header->groups[group]->shares[index]) > 0;
    if (agent->is_lost || (!had_work && share_units(joiner->header->agents[index]->share) > 0))
        return;
    agent->is_lost = true;
    record_statuses(joiner);
    joiner->record(joiner->context, entry);
}

static Pb__Outage move_outage(const Pb__Group *group, Pb__Outage outage)
{
    outage.endpoint = group->endpoints[outage.endpoint];
    return outage;
}

void joiner_take(struct joiner *joiner, size_t index, const Pb__Record *entry)
{
    const Pb__Group *group = joiner->header->groups[index];
    Pb__Outage outage;
    Pb__PathStall stall;
    switch (entry->kind_case) {
    case PB__RECORD__KIND_INTERVAL:
        take_second(joiner, index, entry->interval);
        break;
    case PB__RECORD__KIND_AGENT_FINISHED:
        take_finish(joiner, index, entry->agent_finished);
        break;
    case PB__RECORD__KIND_AGENT_LOST:
        take_loss(joiner, index, entry);
        break;
    case PB__RECORD__KIND_OUTAGE:
        outage = move_outage(group, *entry->outage);
        joiner->record(joiner->context, RECORD(OUTAGE, outage, &outage));
        break;
    case PB__RECORD__KIND_PATH_STALL:
        stall = *entry->path_stall;
        outage = move_outage(group, *stall.span);
        stall.span = &outage;
        joiner->record(joiner->context, RECORD(PATH_STALL, path_stall, &stall));
        break;
    case PB__RECORD__KIND_LINK_DOWN:
        if (entry->link_down->end_ns > joiner->agents[entry->link_down->agent].link_down_until_ns) {
            joiner->agents[entry->link_down->agent].link_down_until_ns = entry->link_down->end_ns;
            joiner->record(joiner->context, entry);
        }
        break;
    case PB__RECORD__KIND_STOPPED:
        // Every group records the stop, but the combined records need it only once. A stop because
        // a data set ran out of rows is always passed on, since it may lie earlier, and the
        // earliest stop counts.
        if (!joiner->has_stopped || entry->stopped->cause == PB__STOP_CAUSE__OUT_OF_ROWS)
            joiner->record(joiner->context, entry);
        joiner->has_stopped = true;
        break;
    default:
        break;
    }
}

void joiner_retire(struct joiner *joiner, size_t group)
{
    merger_retire(joiner->merger, group);
    record_whole_seconds(joiner);
}
