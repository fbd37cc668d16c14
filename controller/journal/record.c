#include "controller/journal/record.h"

#include "common/base/clock.h"
#include "common/measure/interval.h"
#include "common/script/script.h"
#include "common/tpcc/tpcc.h"

#include <math.h>

#define MAX_PHASE_NS (MAX_PHASE_S * NS_PER_S)
#define MAX_RUN_NS (4 * MAX_PHASE_NS) // three phases and the reconciliation

// Connections open before the start, so an event may precede it.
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
    struct error error;
    return workload && workload->script ? script_check_workload(workload, &error)
                                        : tpcc_check_workload(workload, &error);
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
    const Pb__Window *window = header->window;
    if (window && (window->from_s >= window->to_s || window->to_s > MAX_RUN_NS / NS_PER_S))
        return false;
    return is_amount(header->allowed_failure_percent) && header->started_at_unix_ns >= 0 &&
           header->started_at_unix_ns <= INT64_MAX - MAX_RUN_NS &&
           workload_is_valid(header->workload);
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
           (counts->n_headline_counts == agent_count && counts->n_transactions == agent_count);
}

static bool content_is_valid(const Pb__Record *record, const struct record_order *order)
{
    size_t agent_count = order->agent_count;
    switch (record->kind_case) {
    case PB__RECORD__KIND_HEADER:
        return header_is_valid(record->header);
    case PB__RECORD__KIND_INTERVAL:
        return record->interval->second < MAX_RUN_NS / NS_PER_S &&
               counts_are_valid(record->interval->measured_by_agent, agent_count) &&
               counts_are_valid(record->interval->unmeasured_by_agent, agent_count) &&
               interval_message_is_valid(record->interval, order->type_count);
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
    if ((order->ended && !is_damage) || is_header == order->begun ||
        (is_interval && record->interval->second != order->next_second))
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
    }
    if (record->kind_case == PB__RECORD__KIND_INTERVAL)
        order->next_second++;
}
