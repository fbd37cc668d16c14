#include "controller/figures/summary.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "common/measure/catalog.h"
#include "controller/figures/open_work.h"
#include "controller/figures/replicas.h"
#include "controller/figures/server_events.h"
#include "controller/journal/groups.h"
#include "controller/journal/journal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct summary *summary_new(void)
{
    struct summary *summary = memory_new(1, sizeof *summary);
    summary->whole = summary;
    return summary;
}

// `message` must be a clone: its texts are changed in place.
static void make_texts_printable(ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    for (unsigned i = 0; i < descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &descriptor->fields[i];
        bool is_text = field->type == PROTOBUF_C_TYPE_STRING;
        if (!is_text && field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        void **values = (void **)((char *)message + field->offset);
        void *quantifier = (char *)message + field->quantifier_offset;
        size_t count = 1;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = *(size_t *)quantifier;
            values = *values;
        } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
            count = *(uint32_t *)quantifier == field->id;
        }
        for (size_t k = 0; k < count; k++) {
            if (!values[k] || values[k] == field->default_value)
                continue;
            if (is_text)
                text_make_printable(values[k], false);
            else
                make_texts_printable(values[k]);
        }
    }
}

// Frees `old` and returns a printable copy of `message` to take its place.
static void *replace(void *old, const void *message)
{
    message_free(old);
    ProtobufCMessage *copy = message_clone(message);
    make_texts_printable(copy);
    return copy;
}

static void set_status(struct agent_summary *agent, const Pb__AgentStatus *status)
{
    Pb__TimeSplit no_time = PB__TIME_SPLIT__INIT;
    Pb__AgentStatus whole = *status;
    if (!whole.time)
        whole.time = &no_time;
    message_free(agent->status);
    agent->status = message_clone(&whole.base);
    agent->busy_share = 0;
    for (size_t loop = 0; loop < status->n_loops; loop++)
        agent->busy_share = fmax(agent->busy_share, status->loops[loop]->busy_share);
}

// A line break in an SQL command is only white space, so show it as a space and not as an
// unprintable character.
static void join_command_lines(Pb__Catalog *printable, const Pb__Catalog *original)
{
    for (size_t type = 0; type < original->n_types; type++) {
        for (size_t i = 0; i < original->types[type]->n_commands; i++) {
            const char *text = original->types[type]->commands[i];
            for (const char *at = text; (at = strpbrk(at, "\r\n")); at++)
                printable->types[type]->commands[i][at - text] = ' ';
        }
    }
}

static void add_header(struct summary *summary, const Pb__Header *original)
{
    Pb__Header *header = summary->header = replace(NULL, original);
    const Pb__Workload *workload = summary->workload = header->workload;
    join_command_lines(workload->catalog, original->workload->catalog);
    const Pb__Window *window = header->window;
    summary->from_ns = window ? window->from_s * NS_PER_S : workload->warmup_ns;
    summary->until_ns = window ? window->to_s * NS_PER_S : catalog_end_ns(workload);
    summary->planned_end_ns = catalog_end_ns(workload);
    summary->counted =
        (struct counted_run){catalog_planned_transactions(workload), .thinning_ns = INT64_MAX};
    summary->fleet = interval_new(0, header->n_servers + header->n_replicas);
    summary->outside = interval_new(0, 0);
    summary->outages.workload = workload;
    summary->outages.summary = summary;
    summary->outages.served_endpoints = header->n_agents > 1 ? header->n_servers : 0;
    summary->server_events = memory_new(1, sizeof *summary->server_events);
    summary->server_totals = server_totals_new(header->n_servers);

    summary->catalog = workload->catalog;
    summary->measured = span_new(workload, true, summary->from_ns, summary->until_ns);
    summary->measured->is_window = window != NULL;
    summary->measured->summary = summary;
    summary->transactions = summary->measured->types;
    summary->all = &summary->transactions[summary->catalog->n_types];
    summary->whole_run = span_new(workload, true, 0, INT64_MAX);
    summary->whole_run->is_window = true;
    // A group may start after a window does. Its rates then count only the time from its own start.
    if (summary->whole != summary)
        summary->from_ns = MAX(summary->from_ns, catalog_load_start_ns(workload));
    summary->offered = offered_new(summary);
    summary->replicas = replicas_new(header);

    summary->agent_count = header->n_agents;
    summary->agents = memory_new(header->n_agents, sizeof *summary->agents);
    for (size_t i = 0; i < header->n_agents; i++) {
        struct agent_summary *agent = &summary->agents[i];
        agent->plan = header->agents[i];
        agent->spare = agent->plan->share->first_unit == 0;
        agent->state = agent->spare ? AGENT_FINISHED : AGENT_RUNNING;
        set_status(agent, &(Pb__AgentStatus)PB__AGENT_STATUS__INIT);
    }
}

static void add_to_one(struct summary *summary, const Pb__Record *record);

static void add_to_group(struct summary *group, Pb__Record record)
{
    record.group = 0;
    record_advance(&group->order, &record);
    add_to_one(group, &record);
}

static void add_groups(struct summary *summary, const Pb__Header *original)
{
    summary->group_count = header_group_count(original);
    summary->groups[0] = summary;
    struct arena arena = {0};
    for (size_t i = 0; i < original->n_groups; i++) {
        struct summary *group = summary->groups[i] = summary_new();
        group->whole = summary;
        group->first_type = summary->catalog->groups[i]->first_type;
        add_to_group(group, *RECORD(HEADER, header, header_of_group(original, i, &arena)));
    }
    arena_clear(&arena);
    if (summary->whole == summary)
        events_account_init(&summary->events, summary);
}

size_t summary_scope_of_group(const struct summary *summary, size_t group)
{
    return summary->catalog->n_groups ? catalog_scope_of_group(summary->catalog, group)
                                      : summary->catalog->n_types;
}

bool summary_covers_second(const struct summary *summary, uint32_t second)
{
    return span_covers_second(summary->measured, second);
}

static void add_completions(struct summary *summary, const Pb__Interval *interval)
{
    uint64_t completed = 0;
    for (size_t i = 0; i < interval->n_tallies; i++)
        completed += outcomes_completed(interval->tallies[i]->outcomes);
    bool is_waiting = false;
    for (size_t i = 0; i < interval->n_service; i++)
        is_waiting |= interval->service[i]->waited >> (SERVICE_SLOTS - 1) & 1;
    summary->standstill_s = completed == 0 && is_waiting ? summary->standstill_s + 1 : 0;

    uint64_t leading_count = summary_leading_of(summary, interval).all;
    summary->latest_leading_counts[interval->second % REMEMBERED_SECONDS] = leading_count;
    summary->latest_completed[interval->second % REMEMBERED_SECONDS] = completed;
    int64_t start_ns = interval->second * NS_PER_S;
    if (start_ns >= summary->from_ns &&
        start_ns + NS_PER_S <= MIN(summary->until_ns, summary->counted.thinning_ns))
        steadiness_add_second(&summary->steadiness, leading_count);
}

static int commonest_first(const void *left, const void *right)
{
    const struct error_group *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return strcmp(a->sqlstate, b->sqlstate);
}

static void add_errors(struct summary *summary, const Pb__Interval *interval)
{
    struct interval *arrived = summary->outside, *sorted = summary->fleet;
    size_t known = arrived->error_count;
    for (size_t i = 0; i < interval->n_errors; i++) {
        const Pb__ErrorGroup *group = interval->errors[i];
        interval_count_error(arrived, group->sqlstate, group->sample, group->count);
    }
    for (size_t i = known; i < arrived->error_count; i++) {
        for (char *c = arrived->errors[i].sample; (c = strpbrk(c, "\n\t"));)
            *c = ' ';
        text_make_printable(arrived->errors[i].sample, false);
    }
    sorted->error_count = arrived->error_count;
    memcpy(sorted->errors, arrived->errors, sizeof sorted->errors);
    qsort(sorted->errors, sorted->error_count, sizeof *sorted->errors, commonest_first);
}

static void add_agent_counts(struct summary *summary, const Pb__AgentCounts *counts)
{
    for (size_t i = 0; counts && i < summary->agent_count; i++) {
        summary->agents[i].leading_count += counts->leading_counts[i];
        summary->agents[i].transactions += counts->transactions[i];
    }
}

static void add_endpoints(struct summary *summary, Pb__EndpointTally **tallies, size_t count)
{
    Pb__Interval interval = PB__INTERVAL__INIT;
    interval.n_endpoints = count;
    interval.endpoints = tallies;
    interval_add_message(summary->fleet, &interval);
}

// Whether the tallies of that second that agents flagged as measured count in this summary. That
// can be so after the interval's end, for transactions that finished in the drain.
static bool counts_measured(const struct summary *summary, uint32_t second)
{
    return span_counts(summary->measured, second, &(Pb__Tally){.measured = true});
}

// Adds the second's counts for each agent and each endpoint. A window also takes those that were
// not flagged as measured.
static void add_parts(struct summary *summary, const Pb__Interval *interval)
{
    if (!interval->measured_by_agent && !interval->unmeasured_by_agent)
        for (size_t i = 0; i < interval->n_tallies; i++)
            summary->lacks_agent_counts |= outcomes_completed(interval->tallies[i]->outcomes) > 0;
    if (!counts_measured(summary, interval->second))
        return;
    add_agent_counts(summary, interval->measured_by_agent);
    add_endpoints(summary, interval->endpoints, interval->n_endpoints);
    if (!summary->header->window)
        return;
    add_agent_counts(summary, interval->unmeasured_by_agent);
    add_endpoints(summary, interval->unmeasured_endpoints, interval->n_unmeasured_endpoints);
}

static void add_to_count(struct counted_run *counted, const Pb__Interval *interval)
{
    for (size_t i = 0; i < interval->n_tallies; i++)
        if (interval->tallies[i]->measured)
            counted->done += outcomes_done(interval->tallies[i]->outcomes);
    counted->last_ending_ns = MAX(counted->last_ending_ns, interval->last_ending_ns);
    if (interval->finished_units > 0)
        counted->thinning_ns = MIN(counted->thinning_ns, interval->second * NS_PER_S);
}

static void add_interval(struct summary *summary, const Pb__Interval *interval)
{
    add_to_count(&summary->counted, interval);
    span_add_second(summary->measured, interval);
    span_add_second(summary->whole_run, interval);
    open_work_add(summary->measured, summary, interval);
    events_add_second(&summary->events, interval);
    if (summary->offered)
        offered_add_second(summary, interval);
    outages_add_second(&summary->outages, interval);
    slow_endings_add_second(&summary->slow_endings, interval);
    catch_up_add_second(summary, interval);
    add_completions(summary, interval);
    if (interval->n_errors)
        add_errors(summary, interval);
    add_parts(summary, interval);
    replicas_add_second(summary, interval);
    if (!summary->header->window || summary_covers_second(summary, interval->second))
        replica_accounts_add_second(summary->replica_accounts, summary->header, interval);

    Pb__Interval rest = *interval;
    rest.n_tallies = rest.n_errors = rest.n_endpoints = rest.n_unmeasured_endpoints = 0;
    rest.n_replica_lags = rest.n_replica_states = 0;
    bool measured = summary_covers_second(summary, interval->second);
    interval_add_message(measured ? summary->fleet : summary->outside, &rest);
}

static int64_t recorded_ns(const struct summary *summary)
{
    return summary->order.next_second * NS_PER_S;
}

static void add_stop(struct summary *summary, const Pb__Stopped *stopped)
{
    if (summary->stopped && summary->stopped->at_ns <= stopped->at_ns)
        return;
    summary->stopped = replace(summary->stopped, stopped);
    // Seconds that were already counted stay in the interval, or its rate would be inflated.
    if (!summary->header->window)
        summary->until_ns = MIN(summary->until_ns, MAX(stopped->at_ns, recorded_ns(summary)));
}

static void add_finish(struct agent_summary *agent, const Pb__RunFinished *report)
{
    if (!agent->loss)
        agent->state = AGENT_FINISHED;
    if (report->status)
        set_status(agent, report->status);
    if (report->reconciliation)
        agent->reconciliation = replace(agent->reconciliation, report->reconciliation);
}

static void add_loss(struct summary *summary, const Pb__AgentLost *loss)
{
    struct agent_summary *agent = &summary->agents[loss->agent];
    if (agent->state == AGENT_FINISHED && !agent->spare)
        return; // The agent had already sent its final report, so its loss changes nothing.
    agent->state = AGENT_LOST;
    agent->loss = replace(agent->loss, loss);
    outages_lose_agent(&summary->outages, loss->agent, loss->at_ns);
}

static void add_outage(struct summary *summary, const Pb__Outage *outage)
{
    uint64_t bit = UINT64_C(1) << outage->endpoint;
    uint64_t *endpoints_out = &summary->agents[outage->agent].endpoints_out;
    *endpoints_out = outage->over ? *endpoints_out & ~bit : *endpoints_out | bit;
    outages_add_report(&summary->outages, outage);
    server_totals_add_outage(summary->server_totals, outage->endpoint);
}

static void add_link_down(struct summary *summary, const Pb__LinkDown *down)
{
    summary->agents[down->agent].link_down_s += clock_seconds(down->end_ns - down->start_ns);
    summary->links_down =
        memory_resize(summary->links_down, summary->link_down_count + 1, sizeof *down);
    summary->links_down[summary->link_down_count++] = *down;
}

static void add_move(struct summary *summary, const Pb__ServerMoved *move)
{
    if (move->endpoint >= summary->header->n_servers + summary->header->n_replicas)
        return;
    summary->moves =
        memory_resize(summary->moves, summary->move_count + 1, sizeof(Pb__ServerMoved *));
    summary->moves[summary->move_count++] = replace(NULL, move);
}

static bool every_agent_reported(const struct summary *summary)
{
    for (size_t i = 0; i < summary->agent_count; i++)
        if (summary->agents[i].state != AGENT_FINISHED && !summary->agents[i].spare)
            return false;
    return true;
}

static bool has_running_agent(const struct summary *summary)
{
    for (size_t i = 0; i < summary->agent_count; i++)
        if (summary->agents[i].state == AGENT_RUNNING)
            return true;
    return false;
}

// A run of --transactions ends with its last transaction, unless its duration runs out first.
static void find_end_of_count(struct summary *summary)
{
    const struct counted_run *counted = &summary->counted;
    int64_t end_ns = counted->last_ending_ns + 1;
    if (counted->done < counted->planned) {
        bool ran_out_of_time = !summary->stopped && every_agent_reported(summary) &&
                               recorded_ns(summary) >= catalog_end_ns(summary->workload);
        if (has_running_agent(summary) || ran_out_of_time)
            return;
        // A lost or stopped agent's last transactions have no recorded end, so the run is taken to
        // have lasted until its last recorded second began.
        end_ns = MAX(end_ns, recorded_ns(summary) - NS_PER_S);
    }
    summary->planned_end_ns = MIN(summary->planned_end_ns, end_ns);
    if (!summary->header->window)
        summary->until_ns = MIN(summary->until_ns, end_ns);
}

// Updates the values that are derived from the records so far, such as the end and the length of
// the measured interval.
static void derive(struct summary *summary)
{
    if (summary->counted.planned > 0)
        find_end_of_count(summary);
    int64_t end_ns = summary->planned_end_ns;
    summary->load_end_ns = MIN(summary->stopped ? summary->stopped->at_ns : INT64_MAX,
                               MIN(end_ns, recorded_ns(summary)));
    summary->complete =
        summary->end && !summary->stopped && !summary->damage && summary->load_end_ns == end_ns &&
        summary->counted.done >= summary->counted.planned && every_agent_reported(summary);
    int64_t until_ns = MIN(summary->until_ns, summary->whole != summary ? end_ns : INT64_MAX);
    summary->to_ns = MAX(summary->from_ns, MIN(until_ns, recorded_ns(summary)));
    summary->measured_s = clock_seconds(summary->to_ns - summary->from_ns);
    summary->measured->until_ns = summary->until_ns;
    summary->measured->seconds = summary->measured_s;
    if (summary->offered)
        offered_derive(summary);
    server_totals_derive(summary);
}

static void note_damage(struct summary *summary, const char *cause)
{
    if (!summary->damage)
        summary->damage = text_make_printable(text_format("%s", cause), false);
    summary->complete = false;
}

static void add_to_one(struct summary *summary, const Pb__Record *record)
{
    switch (record->kind_case) {
    case PB__RECORD__KIND_HEADER:
        add_header(summary, record->header);
        add_groups(summary, record->header);
        break;
    case PB__RECORD__KIND_EVENT_MARK:
        if (record->event_mark->event < summary->events.count)
            events_add_mark(&summary->events, record->event_mark);
        break;
    case PB__RECORD__KIND_INTERVAL:
        add_interval(summary, record->interval);
        break;
    case PB__RECORD__KIND_STATUSES:
        for (size_t i = 0; i < record->statuses->n_statuses; i++) {
            const Pb__AgentStatus *status = record->statuses->statuses[i];
            if (summary->agents[status->agent].state != AGENT_FINISHED)
                set_status(&summary->agents[status->agent], status);
        }
        break;
    case PB__RECORD__KIND_AGENT_FINISHED:
        add_finish(&summary->agents[record->agent_finished->agent], record->agent_finished->report);
        break;
    case PB__RECORD__KIND_AGENT_LOST:
        add_loss(summary, record->agent_lost);
        break;
    case PB__RECORD__KIND_OUTAGE:
        add_outage(summary, record->outage);
        break;
    case PB__RECORD__KIND_LINK_DOWN:
        add_link_down(summary, record->link_down);
        break;
    case PB__RECORD__KIND_PATH_STALL:
        outages_add_path_stall(&summary->outages, record->path_stall);
        break;
    case PB__RECORD__KIND_SERVER_SAMPLE:
        server_totals_add_sample(summary->server_totals, replace(NULL, record->server_sample));
        break;
    case PB__RECORD__KIND_HOST_SAMPLE:
        host_series_add(&summary->hosts[record->host_sample->host], record->host_sample,
                        summary->order.next_second);
        break;
    case PB__RECORD__KIND_SERVER_MOVED:
        add_move(summary, record->server_moved);
        break;
    case PB__RECORD__KIND_STOPPED:
        add_stop(summary, record->stopped);
        break;
    case PB__RECORD__KIND_DAMAGE:
        note_damage(summary, record->damage->cause);
        break;
    case PB__RECORD__KIND_END:
        summary->end = replace(NULL, record->end);
        break;
    default:
        break;
    }
    derive(summary);
}

// Some records are written once for the whole run but also affect each group: server samples,
// changes of server, and the end. This hands such a record to one group, with its endpoint
// renumbered.
static void pass_on(struct summary *summary, size_t index, const Pb__Record *record)
{
    struct summary *group = summary->groups[index];
    if (record->kind_case == PB__RECORD__KIND_SERVER_SAMPLE) {
        Pb__ServerSample sample = *record->server_sample;
        int endpoint = header_endpoint_in_group(summary->header, index, sample.endpoint);
        sample.endpoint = (uint32_t)endpoint;
        if (endpoint >= 0)
            add_to_group(group, *RECORD(SERVER_SAMPLE, server_sample, &sample));
    } else if (record->kind_case == PB__RECORD__KIND_SERVER_MOVED) {
        Pb__ServerMoved move = *record->server_moved;
        int endpoint = header_endpoint_in_group(summary->header, index, move.endpoint);
        move.endpoint = (uint32_t)endpoint;
        if (endpoint >= 0)
            add_to_group(group, *RECORD(SERVER_MOVED, server_moved, &move));
    } else if (record->kind_case == PB__RECORD__KIND_END ||
               record->kind_case == PB__RECORD__KIND_DAMAGE) {
        add_to_group(group, *record);
    }
}

static void add_checked(struct summary *summary, const Pb__Record *record)
{
    if (record->group) {
        add_to_group(summary->groups[record->group - 1], *record);
        return;
    }
    add_to_one(summary, record);
    for (size_t i = 0; i < summary->header->n_groups; i++)
        pass_on(summary, i, record);
}

bool summary_add(struct summary *summary, const Pb__Record *record, struct error *error)
{
    const char *flaw = record_check(&summary->order, record);
    if (flaw)
        return error_set(error, "a record for the journal %s", flaw);
    add_checked(summary, record);
    return true;
}

void summary_conclude(struct summary *summary)
{
    summary->measured->is_cut = !every_agent_reported(summary);
    if (summary->offered)
        offered_derive(summary);
    outages_merge(&summary->outages, recorded_ns(summary), summary->load_end_ns);
    for (size_t i = 0; i < summary->header->n_groups; i++) {
        if (summary->damage)
            note_damage(summary->groups[i], summary->damage);
        summary_conclude(summary->groups[i]);
    }
    events_conclude(&summary->events);
}

struct summary *summary_load_window(const char *folder, const Pb__Window *window,
                                    struct error *error)
{
    struct journal_reader *reader = journal_open(folder, error);
    if (!reader)
        return NULL;
    journal_set_window(reader, window);
    struct summary *summary = summary_new();
    for (const Pb__Record *record; (record = journal_next(reader));) {
        record_advance(&summary->order, record);
        add_checked(summary, record);
    }
    if (journal_damage(reader))
        note_damage(summary, journal_damage(reader));
    journal_reader_free(reader);

    if (!summary->header) {
        error_set(error, "%s holds nothing to report: %s", folder,
                  summary->damage ? summary->damage : "its run never started");
        summary_free(summary);
        return NULL;
    }
    summary_conclude(summary);
    return summary;
}

struct summary *summary_load(const char *folder, struct error *error)
{
    return summary_load_window(folder, NULL, error);
}

bool summary_visit_seconds(const struct summary *summary, const char *folder,
                           void (*visit)(void *context, const Pb__Interval *interval),
                           void *context, struct error *error)
{
    struct journal_reader *reader = journal_open(folder, error);
    if (!reader)
        return false;
    uint32_t seconds = 0;
    for (; seconds < summary->order.next_second; seconds++) {
        const Pb__Interval *interval = journal_next_interval(reader);
        if (!interval)
            break;
        visit(context, interval);
    }
    journal_reader_free(reader);
    return seconds == summary->order.next_second ||
           error_set(error, "the journal holds only %u of the run's %u seconds", seconds,
                     summary->order.next_second);
}

void summary_free(struct summary *summary)
{
    if (!summary)
        return;
    for (size_t i = 0; summary->header && i < summary->header->n_groups; i++)
        summary_free(summary->groups[i]);
    events_account_fini(&summary->events);
    for (size_t i = 0; i < summary->agent_count; i++) {
        message_free(summary->agents[i].status);
        message_free(summary->agents[i].reconciliation);
        message_free(summary->agents[i].loss);
    }
    free(summary->agents);
    span_free(summary->measured);
    span_free(summary->whole_run);
    slow_endings_fini(&summary->slow_endings);
    offered_free(summary->offered);
    free(summary->server_events);
    server_totals_free(summary->server_totals);
    replicas_free(summary->replicas, summary->header);
    interval_free(summary->fleet);
    interval_free(summary->outside);
    outages_fini(&summary->outages);
    for (size_t i = 0; i < summary->move_count; i++)
        message_free(summary->moves[i]);
    free(summary->moves);
    free(summary->links_down);
    for (size_t i = 0; i < MAX_WATCHED_HOSTS; i++)
        host_series_fini(&summary->hosts[i]);
    message_free(summary->header);
    message_free(summary->stopped);
    message_free(summary->end);
    free(summary->damage);
    free(summary);
}
