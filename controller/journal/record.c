#include "controller/journal/record.h"

#include "common/base/clock.h"
#include "common/measure/catalog.h"
#include "common/measure/interval.h"
#include "common/script/script.h"
#include "common/tpcc/tpcc.h"

#include <math.h>
#include <string.h>

#define MAX_PHASE_NS (MAX_PHASE_S * NS_PER_S)
#define MAX_RUN_NS (4 * MAX_PHASE_NS) // warm-up, measuring, drain and reconciliation

// Whether a time is plausible. It may be negative, because connections are opened, and can be lost,
// before the run starts.
static bool is_moment(int64_t at_ns)
{
    return at_ns >= -MAX_PHASE_NS && at_ns <= MAX_RUN_NS;
}

static bool is_amount(double value)
{
    return isfinite(value) && value >= 0;
}

static bool workload_is_valid(const Pb__Workload *workload)
{
    static const struct {
        const char *name;
        bool (*check)(const Pb__Workload *workload, struct error *error);
    } registry[] = {{TPCC_WORKLOAD, tpcc_check_workload}, {SCRIPT_WORKLOAD, script_check_workload}};
    struct error error;
    for (size_t i = 0; workload && workload->catalog && i < ARRAY_LENGTH(registry); i++)
        if (strcmp(workload->catalog->workload, registry[i].name) == 0)
            return workload->catalog->n_groups == 0 &&
                   (workload->script != NULL) == (registry[i].check == script_check_workload) &&
                   registry[i].check(workload, &error);
    return false;
}

static bool group_is_valid(const Pb__Header *header, const Pb__Group *group,
                           const Pb__TypeGroup *types)
{
    for (size_t i = 0; i < group->n_endpoints; i++)
        if (group->endpoints[i] >= header->n_servers)
            return false;
    return workload_is_valid(group->workload) && group->n_shares == header->n_agents &&
           group->n_endpoints <= MAX_ENDPOINTS && is_amount(group->allowed_failure_percent) &&
           types->type_count == group->workload->catalog->n_types && is_moment(types->from_ns) &&
           is_moment(types->until_ns);
}

static bool groups_are_valid(const Pb__Header *header)
{
    const Pb__Workload *workload = header->workload;
    if (!catalog_check_workload(workload, &(struct error){0}) || header->n_groups > MAX_GROUPS ||
        strcmp(workload->catalog->workload, GROUPS_WORKLOAD) != 0 || workload->script ||
        workload->rate || workload->catalog->n_groups != header->n_groups ||
        workload->n_deck != workload->catalog->n_types)
        return false;
    size_t type_count = 0;
    for (size_t i = 0; i < header->n_groups; i++) {
        const Pb__TypeGroup *types = workload->catalog->groups[i];
        if (types->first_type != type_count || !group_is_valid(header, header->groups[i], types))
            return false;
        type_count += types->type_count;
    }
    return type_count == workload->catalog->n_types;
}

static bool phases_are_valid(const Pb__Interval *interval, size_t type_count)
{
    for (size_t i = 0; i < interval->n_phases; i++) {
        const Pb__PhaseFigures *phase = interval->phases[i];
        if (!is_moment(phase->from_ns) || phase->n_excused_failures > type_count)
            return false;
        for (size_t at = 0; at < phase->n_tallies; at++)
            if (!tally_message_is_valid(phase->tallies[at], type_count))
                return false;
    }
    return true;
}

static bool header_is_valid(const Pb__Header *header)
{
    if (header->n_agents < 1 || header->n_agents > MAX_AGENTS ||
        header->n_watched_hosts > MAX_WATCHED_HOSTS ||
        header->n_servers + header->n_replicas > MAX_ENDPOINTS ||
        (header->n_replicas > 0 && header->n_servers == 0))
        return false;
    for (size_t agent = 0; agent < header->n_agents; agent++)
        if (!header->agents[agent]->share ||
            (header->agents[agent]->path && !is_moment(header->agents[agent]->path->round_trip_ns)))
            return false;
    for (size_t i = 0; i < header->n_events; i++)
        if (!is_moment(header->events[i]->at_ns))
            return false;
    const Pb__Window *window = header->window;
    if (window && (window->from_s >= window->to_s || window->to_s > MAX_RUN_NS / NS_PER_S))
        return false;
    return is_amount(header->allowed_failure_percent) && header->started_at_unix_ns >= 0 &&
           header->started_at_unix_ns <= INT64_MAX - MAX_RUN_NS && header->n_events <= MAX_EVENTS &&
           (header->n_groups > 0 ? groups_are_valid(header) : workload_is_valid(header->workload));
}

static bool status_is_valid(const Pb__AgentStatus *status)
{
    for (size_t loop = 0; loop < status->n_loops; loop++)
        if (!is_amount(status->loops[loop]->busy_share))
            return false;
    return is_amount(status->cpu_s) && is_moment(status->start_lag_ns);
}

static bool statuses_are_valid(const Pb__AgentStatuses *list, size_t agent_count)
{
    for (size_t i = 0; i < list->n_statuses; i++)
        if (list->statuses[i]->agent >= agent_count || !status_is_valid(list->statuses[i]))
            return false;
    return true;
}

static bool finish_is_valid(const Pb__AgentFinished *finished, size_t agent_count)
{
    return finished->agent < agent_count && finished->report &&
           (!finished->report->status || status_is_valid(finished->report->status));
}

static bool outage_is_valid(const Pb__Outage *outage, size_t agent_count)
{
    return outage->agent < agent_count && outage->endpoint < MAX_ENDPOINTS &&
           is_moment(outage->start_ns) &&
           (!outage->over || (is_moment(outage->end_ns) && outage->end_ns >= outage->start_ns));
}

static bool is_time_span(int64_t start_ns, int64_t end_ns)
{
    return is_moment(start_ns) && is_moment(end_ns) && end_ns >= start_ns;
}

static bool link_down_is_valid(const Pb__LinkDown *down, size_t agent_count)
{
    return down->agent < agent_count && is_time_span(down->start_ns, down->end_ns);
}

static bool path_stall_is_valid(const Pb__Outage *span, size_t agent_count)
{
    return span && outage_is_valid(span, agent_count) && is_time_span(span->start_ns, span->end_ns);
}

static bool counts_are_valid(const Pb__AgentCounts *counts, size_t agent_count)
{
    return !counts ||
           (counts->n_leading_counts == agent_count && counts->n_transactions == agent_count);
}

static bool content_is_valid(const Pb__Record *record, const struct record_order *order)
{
    size_t agent_count = order->agent_count;
    size_t type_count =
        record->group ? order->groups[record->group - 1].type_count : order->type_count;
    switch (record->kind_case) {
    case PB__RECORD__KIND_HEADER:
        return header_is_valid(record->header);
    case PB__RECORD__KIND_INTERVAL:
        return record->interval->second < MAX_RUN_NS / NS_PER_S &&
               counts_are_valid(record->interval->measured_by_agent, agent_count) &&
               counts_are_valid(record->interval->unmeasured_by_agent, agent_count) &&
               interval_message_is_valid(record->interval, type_count) &&
               phases_are_valid(record->interval, type_count);
    case PB__RECORD__KIND_EVENT_MARK:
        return record->event_mark->event < order->event_count &&
               is_moment(record->event_mark->at_ns) &&
               (unsigned)record->event_mark->kind <= PB__EVENT_MARK__KIND__LOST;
    case PB__RECORD__KIND_STATUSES:
        return statuses_are_valid(record->statuses, agent_count);
    case PB__RECORD__KIND_AGENT_FINISHED:
        return finish_is_valid(record->agent_finished, agent_count);
    case PB__RECORD__KIND_AGENT_LOST:
        return record->agent_lost->agent < agent_count && is_moment(record->agent_lost->at_ns);
    case PB__RECORD__KIND_OUTAGE:
        return outage_is_valid(record->outage, agent_count);
    case PB__RECORD__KIND_LINK_DOWN:
        return link_down_is_valid(record->link_down, agent_count);
    case PB__RECORD__KIND_PATH_STALL:
        return path_stall_is_valid(record->path_stall->span, agent_count);
    case PB__RECORD__KIND_SERVER_SAMPLE:
        return is_moment(record->server_sample->at_ns) &&
               record->server_sample->endpoint < MAX_ENDPOINTS;
    case PB__RECORD__KIND_HOST_SAMPLE:
        return is_moment(record->host_sample->at_ns) &&
               record->host_sample->host < MAX_WATCHED_HOSTS;
    case PB__RECORD__KIND_SERVER_MOVED:
        return is_moment(record->server_moved->at_ns) && record->server_moved->server;
    case PB__RECORD__KIND_STOPPED:
        return is_moment(record->stopped->at_ns);
    case PB__RECORD__KIND_END:
        return is_moment(record->end->at_ns) && is_amount(record->end->controller_cpu_s);
    default:
        return true; // a later version may add kinds that a report can do without
    }
}

const char *record_check(struct record_order *order, const Pb__Record *record)
{
    bool is_header = record->kind_case == PB__RECORD__KIND_HEADER;
    bool is_interval = record->kind_case == PB__RECORD__KIND_INTERVAL;
    bool is_damage = record->kind_case == PB__RECORD__KIND_DAMAGE;
    if (record->group > order->group_count ||
        (record->group && (is_damage || record->kind_case == PB__RECORD__KIND_END)))
        return "belongs to no group";
    uint32_t next_second =
        record->group ? order->groups[record->group - 1].next_second : order->next_second;
    if ((order->ended && !is_damage) || is_header == order->begun ||
        (is_interval && record->interval->second != next_second))
        return "is out of order";
    if (!content_is_valid(record, order))
        return "holds impossible values";
    record_advance(order, record);
    return NULL;
}

void record_advance(struct record_order *order, const Pb__Record *record)
{
    order->begun = true;
    order->ended =
        record->kind_case == PB__RECORD__KIND_END || record->kind_case == PB__RECORD__KIND_DAMAGE;
    if (record->kind_case == PB__RECORD__KIND_HEADER) {
        order->agent_count = record->header->n_agents;
        order->type_count = record->header->workload->catalog->n_types;
        order->event_count = record->header->n_events;
        order->group_count = record->header->n_groups;
        for (size_t i = 0; i < order->group_count; i++)
            order->groups[i].type_count = record->header->workload->catalog->groups[i]->type_count;
    }
    if (record->kind_case == PB__RECORD__KIND_INTERVAL)
        ++*(record->group ? &order->groups[record->group - 1].next_second : &order->next_second);
}
