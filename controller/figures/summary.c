#include "controller/figures/summary.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "controller/journal/journal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

const struct named_percentile named_percentiles[] = {
    {"p50", 50}, {"p90", 90}, {"p95", 95}, {"p99", 99}, {"p999", 99.9},
};

struct summary *summary_new(void)
{
    struct summary *summary = memory_map(sizeof *summary);
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        tally_init(&summary->transactions[type].measured);
        pb__outcomes__init(&summary->transactions[type].whole_run);
    }
    pb__time_split__init(&summary->time);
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

static void add_header(struct summary *summary, const Pb__Header *original)
{
    Pb__Header *header = summary->header = replace(NULL, original);
    const Pb__Workload *workload = summary->workload = header->workload;
    const Pb__Window *window = header->window;
    summary->from_ns = window ? window->from_s * NS_PER_S : workload->warmup_ns;
    summary->to_ns = window ? window->to_s * NS_PER_S : workload->warmup_ns + workload->duration_ns;
    summary->fleet = interval_new(TRANSACTION_TYPES, header->n_servers);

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

bool summary_covers_second(const struct summary *summary, uint32_t second)
{
    return (second + INT64_C(1)) * NS_PER_S > summary->from_ns &&
           second * NS_PER_S < summary->to_ns;
}

bool summary_counts_tally(const struct summary *summary, uint32_t second, const Pb__Tally *tally)
{
    return (tally->measured || summary->header->window) && summary_covers_second(summary, second);
}

static void add_tally(struct summary *summary, uint32_t second, const Pb__Tally *tally)
{
    struct transaction_summary *transaction = &summary->transactions[tally->type];
    message_add_counters(&transaction->whole_run, tally->outcomes);
    histogram_add_message(&transaction->unfinished_us, tally->unfinished_us);
    // A window selects by completion time alone, so it leaves nothing open.
    if (!summary->header->window)
        histogram_add_message(&transaction->open_at_end_us, tally->open_at_end_us);
    if (!summary_counts_tally(summary, second, tally))
        return;

    Pb__Tally measured = *tally;
    measured.open_at_end_us = measured.unfinished_us = NULL;
    tally_add_message(&transaction->measured, &measured);
    if (tally->measured)
        transaction->inputs_counted += outcomes_completed(tally->outcomes);
}

static void add_interval(struct summary *summary, const Pb__Interval *interval)
{
    uint64_t completed = 0;
    for (size_t i = 0; i < interval->n_tallies; i++) {
        add_tally(summary, interval->second, interval->tallies[i]);
        completed += outcomes_completed(interval->tallies[i]->outcomes);
    }
    outages_add_second(&summary->outages, completed);

    Pb__Interval rest = PB__INTERVAL__INIT;
    if (summary_covers_second(summary, interval->second))
        rest = *interval;
    rest.n_tallies = 0;
    rest.n_errors = interval->n_errors;
    rest.errors = interval->errors;
    interval_add_message(summary->fleet, &rest);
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
        summary->to_ns = MIN(summary->to_ns, MAX(stopped->at_ns, recorded_ns(summary)));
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
        return; // it had reported everything
    agent->state = AGENT_LOST;
    agent->loss = replace(agent->loss, loss);
    outages_lose_agent(&summary->outages, loss->agent, loss->at_ns);
}

static void add_checked(struct summary *summary, const Pb__Record *record)
{
    switch (record->kind_case) {
    case PB__RECORD__KIND_HEADER:
        add_header(summary, record->header);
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
        outages_add_report(&summary->outages, record->outage);
        break;
    case PB__RECORD__KIND_STOPPED:
        add_stop(summary, record->stopped);
        break;
    case PB__RECORD__KIND_END:
        summary->end = replace(NULL, record->end);
        break;
    default:
        break;
    }
}

bool summary_add(struct summary *summary, const Pb__Record *record, struct error *error)
{
    const char *flaw = record_check(&summary->order, record);
    if (flaw)
        return error_set(error, "a record for the journal %s", flaw);
    add_checked(summary, record);
    return true;
}

static int commonest_first(const void *left, const void *right)
{
    const struct error_group *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return strcmp(a->sqlstate, b->sqlstate);
}

static void tidy_errors(struct interval *fleet)
{
    for (size_t i = 0; i < fleet->error_count; i++) {
        struct error_group *group = &fleet->errors[i];
        for (char *c = group->sample; (c = strpbrk(c, "\n\t"));)
            *c = ' ';
        text_make_printable(group->sample, false);
        text_make_printable(group->sqlstate, false);
    }
    qsort(fleet->errors, fleet->error_count, sizeof *fleet->errors, commonest_first);
}

static bool every_agent_reported(const struct summary *summary)
{
    for (size_t i = 0; i < summary->agent_count; i++)
        if (summary->agents[i].state != AGENT_FINISHED && !summary->agents[i].spare)
            return false;
    return true;
}

void summary_finish(struct summary *summary)
{
    const Pb__Workload *workload = summary->workload;
    int64_t planned_end_ns = workload->warmup_ns + workload->duration_ns;
    summary->load_end_ns = MIN(summary->stopped ? summary->stopped->at_ns : INT64_MAX,
                               MIN(planned_end_ns, recorded_ns(summary)));
    summary->complete = summary->end && !summary->damage && !summary->stopped &&
                        summary->load_end_ns == planned_end_ns && every_agent_reported(summary);
    summary->to_ns = MAX(summary->from_ns, MIN(summary->to_ns, recorded_ns(summary)));
    summary->measured_s = clock_seconds(summary->to_ns - summary->from_ns);

    const struct tally *new_orders = &summary->transactions[TRANSACTION_NEW_ORDER].measured;
    if (summary->measured_s > 0)
        summary->nopm =
            60 * (double)outcomes_completed(&new_orders->outcomes) / summary->measured_s;
    summary->has_efficiency = workload->wait_scale == 1 && tpcc_is_standard_deck(workload->deck);
    if (summary->has_efficiency)
        summary->efficiency = 100 * summary->nopm / (TPCC_MAX_NOPM * workload->units);
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        message_add_counters(&summary->time, &summary->transactions[type].measured.time);

    tidy_errors(summary->fleet);
    outages_finish(&summary->outages, recorded_ns(summary), summary->load_end_ns);
    verdict_judge(&summary->verdict, summary);
}

struct summary *summary_load(const char *folder, struct error *error)
{
    struct journal_reader *reader = journal_open(folder, error);
    if (!reader)
        return NULL;
    struct summary *summary = summary_new();
    for (const Pb__Record *record; (record = journal_next(reader));) {
        record_advance(&summary->order, record);
        add_checked(summary, record);
    }
    if (journal_damage(reader))
        summary->damage = text_format("%s", journal_damage(reader));
    journal_reader_free(reader);

    if (!summary->header) {
        error_set(error, "%s holds nothing to report: %s", folder,
                  summary->damage ? summary->damage : "its run never started");
        summary_free(summary);
        return NULL;
    }
    summary_finish(summary);
    return summary;
}

void summary_free(struct summary *summary)
{
    if (!summary)
        return;
    for (size_t i = 0; i < summary->agent_count; i++) {
        message_free(summary->agents[i].status);
        message_free(summary->agents[i].reconciliation);
        message_free(summary->agents[i].loss);
    }
    free(summary->agents);
    if (summary->fleet)
        interval_free(summary->fleet);
    outages_fini(&summary->outages);
    message_free(summary->header);
    message_free(summary->stopped);
    message_free(summary->end);
    free(summary->damage);
    memory_unmap(summary, sizeof *summary);
}

const struct histogram *summary_response_us(const struct summary *summary,
                                            enum transaction_type type)
{
    const struct tally *tally = &summary->transactions[type].measured;
    return type == TRANSACTION_DELIVERY ? &tally->queued_us : &tally->latency_us;
}

Pb__Outcomes summary_whole_run(const struct summary *summary)
{
    Pb__Outcomes total = PB__OUTCOMES__INIT;
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        message_add_counters(&total, &summary->transactions[type].whole_run);
    return total;
}

uint64_t summary_completed(const struct summary *summary)
{
    uint64_t completed = 0;
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        completed += outcomes_completed(&summary->transactions[type].measured.outcomes);
    return completed;
}

bool summary_reconcile(const struct summary *summary, Pb__Reconciliation *total)
{
    pb__reconciliation__init(total);
    bool everywhere = true;
    for (size_t i = 0; i < summary->agent_count; i++) {
        const Pb__Reconciliation *part = summary->agents[i].reconciliation;
        if (!part || part->error[0]) {
            everywhere &= summary->agents[i].spare;
            if (part)
                total->error = part->error;
            continue;
        }
        message_add_counters(total, part);
        total->growth = (int64_t)((uint64_t)total->growth + (uint64_t)part->growth);
        if (!total->first_w_id) {
            total->first_w_id = part->first_w_id;
            total->first_d_id = part->first_d_id;
        }
    }
    return everywhere;
}

double time_split_total_us(const Pb__TimeSplit *time)
{
    return (double)time->loop_lag_us + (double)time->connection_wait_us + (double)time->retry_us +
           (double)time->database_us;
}

const char *agent_state_name(enum agent_state state)
{
    return state == AGENT_FINISHED ? "finished" : "lost";
}

const char *summary_isolation_name(const struct summary *summary)
{
    static const char *const names[] = {
        [PB__ISOLATION__REPEATABLE_READ] = "repeatable-read",
        [PB__ISOLATION__SERIALIZABLE] = "serializable",
        [PB__ISOLATION__READ_COMMITTED] = "read-committed",
    };
    return names[summary->workload->isolation];
}

const char *summary_sql_name(const struct summary *summary)
{
    static const char *const names[] = {
        [PB__SQL_MODE__PIPELINED] = "pipelined",
        [PB__SQL_MODE__INTERACTIVE] = "interactive",
        [PB__SQL_MODE__PROCEDURES] = "procedures",
    };
    return names[summary->workload->sql];
}
