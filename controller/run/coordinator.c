#include "controller/run/coordinator.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/measure/catalog.h"
#include "common/measure/interval.h"
#include "common/wire/protocol.h"
#include "controller/fleet/fleet.h"
#include "controller/journal/record.h"
#include "controller/run/merger.h"
#include "controller/run/path_watch.h"
#include "controller/run/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// The time that a command may take to reach every agent, beyond the pause between its requests.
#define STOP_NOTICE_NS (350 * NS_PER_MS)
// An idle agent pauses this long between requests for each agent in the fleet. So a fleet of any
// size makes about a thousand requests a second.
#define PAUSE_PER_AGENT_NS NS_PER_MS
// How long an agent may go without reporting a second, on top of the link's own timeout. With
// catalog_audit_ns it covers the cancelling and reconciling at the end, during which no seconds are
// sent.
#define SILENCE_GRACE_NS (60 * NS_PER_S)
// How long an outage may hold up a run that has a number of transactions and no duration.
#define OUTAGE_PATIENCE_NS (300 * NS_PER_S)

enum {
    // Each agent's status is journaled only every few seconds, and less often in a large fleet, so
    // that the journal gets at most about ten a second.
    MIN_STATUS_PERIOD_S = 5,
    JOURNALED_STATUSES_PER_S = 10,
    // An agent's pause between requests is short enough for at least this many to fit in the agent
    // timeout.
    PAUSES_PER_AGENT_TIMEOUT = 10,
};

struct participant {
    bool running;
    int64_t last_heard_ns;
    uint64_t done_transactions;
    uint64_t endpoints_out; // a bit for each endpoint with an outage under way
    // When the agent last reported a second in which it finished a transaction or had no outage.
    int64_t progress_ns;
    // The agent's latest status, or NULL once that has been journaled.
    Pb__AgentStatus *status;
    // The agent's latest status from before the end of the measured interval.
    Pb__AgentStatus *measured;
};

struct coordinator {
    const Pb__Header *header;
    bool stop_on_loss;
    int64_t patience_ns;
    int64_t pause_ns;
    struct coordinator_actions actions;
    struct merger *merger;
    struct path_watch *paths;
    int64_t end_ns;
    bool stopped;
    bool is_out_of_rows;
    size_t running_count;
    size_t shown_count;
    // The redacted texts of the errors that have already been printed in full.
    const char *shown_samples[MAX_ERROR_GROUPS];
    struct arena arena;
    struct participant participants[];
};

struct coordinator *coordinator_new(const Pb__Header *header, bool stop_on_loss,
                                    int64_t agent_timeout_ns, struct coordinator_actions actions)
{
    struct coordinator *coordinator =
        memory_new(1, sizeof *coordinator + header->n_agents * sizeof(struct participant));
    coordinator->header = header;
    coordinator->stop_on_loss = stop_on_loss;
    coordinator->patience_ns = agent_timeout_ns + SILENCE_GRACE_NS;
    coordinator->pause_ns =
        MIN((int64_t)header->n_agents * PAUSE_PER_AGENT_NS,
            MIN(agent_timeout_ns / PAUSES_PER_AGENT_TIMEOUT, LONGEST_RUNNING_PAUSE_NS));
    coordinator->actions = actions;
    coordinator->end_ns = header->workload->warmup_ns + header->workload->duration_ns;
    coordinator->merger = merger_new(header->n_agents, header->workload->catalog,
                                     header->n_servers + header->n_replicas);
    coordinator->paths = path_watch_new(header, actions.record, actions.context);
    for (size_t agent = 0; agent < header->n_agents; agent++) {
        coordinator->participants[agent].running = share_units(header->agents[agent]->share) > 0;
        coordinator->running_count += coordinator->participants[agent].running;
        if (!coordinator->participants[agent].running)
            merger_retire(coordinator->merger, agent);
    }
    return coordinator;
}

void coordinator_free(struct coordinator *coordinator)
{
    for (size_t agent = 0; agent < coordinator->header->n_agents; agent++) {
        message_free(coordinator->participants[agent].status);
        message_free(coordinator->participants[agent].measured);
    }
    merger_free(coordinator->merger);
    path_watch_free(coordinator->paths);
    arena_clear(&coordinator->arena);
    free(coordinator);
}

static void emit(struct coordinator *coordinator, const Pb__Record *record)
{
    coordinator->actions.record(coordinator->actions.context, record);
}

static bool is_acceptable(const struct coordinator *coordinator, const Pb__Record *record)
{
    struct record_order order = {.begun = true, .agent_count = coordinator->header->n_agents};
    return record_check(&order, record) == NULL;
}

static void journal_statuses(struct coordinator *coordinator)
{
    Pb__AgentStatuses list = PB__AGENT_STATUSES__INIT;
    list.statuses = memory_new(coordinator->header->n_agents, sizeof(Pb__AgentStatus *));
    for (size_t agent = 0; agent < coordinator->header->n_agents; agent++) {
        if (coordinator->participants[agent].status)
            list.statuses[list.n_statuses++] = coordinator->participants[agent].status;
        coordinator->participants[agent].status = NULL;
    }
    if (list.n_statuses > 0)
        emit(coordinator, RECORD(STATUSES, statuses, &list));
    for (size_t i = 0; i < list.n_statuses; i++)
        message_free(list.statuses[i]);
    free(list.statuses);
}

static void journal_whole_seconds(struct coordinator *coordinator)
{
    size_t period_s =
        MAX(coordinator->header->n_agents / JOURNALED_STATUSES_PER_S, MIN_STATUS_PERIOD_S);
    struct arena arena = {0};
    for (Pb__Interval *whole; (whole = merger_take(coordinator->merger, &arena));) {
        emit(coordinator, RECORD(INTERVAL, interval, whole));
        if (whole->second % period_s == 0)
            journal_statuses(coordinator);
        arena_clear(&arena);
    }
}

static void stop_at(struct coordinator *coordinator, int64_t at_ns, Pb__StopCause cause,
                    const char *detail)
{
    // Only the first stop counts, with one exception: after a stop for lack of rows, another agent
    // may report that its rows ran out even earlier.
    bool is_for_rows = cause == PB__STOP_CAUSE__OUT_OF_ROWS;
    if ((coordinator->stopped && !(is_for_rows && coordinator->is_out_of_rows)) ||
        at_ns >= coordinator->end_ns)
        return;
    coordinator->stopped = true;
    coordinator->is_out_of_rows = is_for_rows;
    coordinator->end_ns = at_ns;

    Pb__StopRun stop = PB__STOP_RUN__INIT;
    stop.at_ns = at_ns;
    for (size_t agent = 0; agent < coordinator->header->n_agents; agent++) {
        if (coordinator->participants[agent].running)
            coordinator->actions.send(coordinator->actions.context, agent,
                                      COMMAND(STOP_RUN, stop_run, &stop));
    }
    Pb__Stopped stopped = PB__STOPPED__INIT;
    stopped.at_ns = at_ns;
    stopped.cause = cause;
    stopped.detail = (char *)detail;
    emit(coordinator, RECORD(STOPPED, stopped, &stopped));
}

void coordinator_stop(struct coordinator *coordinator, int64_t now_ns, Pb__StopCause cause,
                      const char *detail)
{
    // Stop at the first whole second that every running agent can hear of in time. If none is
    // running, stop at the end of the seconds merged so far.
    int64_t at_ns = merger_seconds_taken(coordinator->merger) * NS_PER_S;
    int64_t notice_ns = MAX(coordinator->pause_ns, LONGEST_PAUSE_NS) + STOP_NOTICE_NS;
    while (coordinator->running_count > 0 && at_ns < now_ns + notice_ns)
        at_ns += NS_PER_S;
    stop_at(coordinator, at_ns, cause, detail);
}

// Clients that have no rows left are idle, which would lower the figures. So the interval ends with
// the last second in which all clients had rows. The agent that ran out has not reported the next
// second yet, so it has not been merged.
void coordinator_stop_for_rows(struct coordinator *coordinator, int64_t at_ns, const char *name)
{
    stop_at(coordinator, MAX(at_ns, merger_seconds_taken(coordinator->merger) * NS_PER_S),
            PB__STOP_CAUSE__OUT_OF_ROWS, name);
}

static void retire(struct coordinator *coordinator, size_t agent)
{
    coordinator->participants[agent].running = false;
    coordinator->running_count--;
    path_watch_finish(coordinator->paths, agent);
    merger_retire(coordinator->merger, agent);
    journal_whole_seconds(coordinator);
}

void coordinator_lose_agent(struct coordinator *coordinator, int64_t now_ns, size_t agent,
                            int64_t last_heard_ns, const char *cause)
{
    bool is_spare = share_units(coordinator->header->agents[agent]->share) == 0;
    if (!coordinator->participants[agent].running && !is_spare)
        return;
    journal_statuses(coordinator);
    Pb__AgentLost lost = PB__AGENT_LOST__INIT;
    lost.agent = (uint32_t)agent;
    lost.at_ns = last_heard_ns > 0 ? last_heard_ns : 0;
    lost.cause = (char *)cause;
    lost.reported_case = PB__AGENT_LOST__REPORTED_REPORTED_SECONDS;
    lost.reported_seconds = merger_expected_second(coordinator->merger, agent);
    emit(coordinator, RECORD(AGENT_LOST, agent_lost, &lost));
    if (is_spare)
        return;
    retire(coordinator, agent);
    if (coordinator->stop_on_loss || coordinator->running_count == 0)
        coordinator_stop(coordinator, now_ns, PB__STOP_CAUSE__AGENT_LOST,
                         coordinator->header->agents[agent]->name);
}

static void dismiss(struct coordinator *coordinator, int64_t now_ns, size_t agent,
                    const char *cause)
{
    coordinator_lose_agent(coordinator, now_ns, agent,
                           coordinator->participants[agent].last_heard_ns, cause);
    coordinator->actions.dismiss(coordinator->actions.context, agent, cause);
}

// An agent that hears of a stop too late goes on measuring. This replaces the figures in its status
// with those that it had at the stop, so that they match the fleet's.
static void trim_to_stop(const struct coordinator *coordinator, size_t agent,
                         Pb__AgentStatus *status)
{
    const Pb__AgentStatus *measured = coordinator->participants[agent].measured;
    if (!coordinator->stopped || !measured)
        return;
    status->leading_count = measured->leading_count;
    status->transactions = measured->transactions;
    status->latency_p99_us = measured->latency_p99_us;
    status->time = measured->time;
}

static void note_progress(struct coordinator *coordinator, int64_t now_ns, size_t agent,
                          const Pb__Interval *interval)
{
    struct participant *participant = &coordinator->participants[agent];
    uint64_t done = 0;
    for (size_t i = 0; i < interval->n_tallies; i++)
        done += outcomes_done(interval->tallies[i]->outcomes);
    participant->done_transactions += done;
    if (done > 0 || !participant->endpoints_out)
        participant->progress_ns = now_ns;

    const Pb__Workload *workload = coordinator->header->workload;
    bool is_endless =
        workload->transactions_per_unit > 0 && workload->duration_ns == MAX_PHASE_S * NS_PER_S;
    if (is_endless && now_ns - participant->progress_ns >= OUTAGE_PATIENCE_NS)
        coordinator_stop(coordinator, now_ns, PB__STOP_CAUSE__DATABASE_FAULT,
                         "an outage has held up the transactions for 5 minutes");
}

static bool take_second(struct coordinator *coordinator, int64_t now_ns, size_t agent,
                        const Pb__RunSecond *second)
{
    if (!second->interval || !second->status ||
        second->interval->second * NS_PER_S > now_ns + SILENCE_GRACE_NS)
        return false;
    Pb__AgentStatus status = *second->status;
    status.agent = (uint32_t)agent;
    Pb__AgentStatuses list = PB__AGENT_STATUSES__INIT;
    list.n_statuses = 1;
    list.statuses = (Pb__AgentStatus *[]){&status};
    if (!is_acceptable(coordinator, RECORD(STATUSES, statuses, &list)) ||
        !merger_add(coordinator->merger, agent, second->interval))
        return false;
    note_progress(coordinator, now_ns, agent, second->interval);
    path_watch_add_second(coordinator->paths, agent, second->interval);
    if (second->interval->second * NS_PER_S < coordinator->end_ns) {
        message_free(coordinator->participants[agent].measured);
        coordinator->participants[agent].measured = message_clone(&status.base);
    } else {
        trim_to_stop(coordinator, agent, &status);
    }
    message_free(coordinator->participants[agent].status);
    coordinator->participants[agent].status = message_clone(&status.base);
    coordinator->actions.show_status(coordinator->actions.context, &status);
    journal_whole_seconds(coordinator);
    return true;
}

static bool take_outage(struct coordinator *coordinator, size_t agent, Pb__Outage outage)
{
    outage.agent = (uint32_t)agent;
    const Pb__Record *record = RECORD(OUTAGE, outage, &outage);
    if (outage.endpoint >= coordinator->header->n_servers || !is_acceptable(coordinator, record))
        return false;
    uint64_t *out = &coordinator->participants[agent].endpoints_out;
    uint64_t bit = UINT64_C(1) << outage.endpoint;
    *out = outage.over ? *out & ~bit : *out | bit;
    emit(coordinator, record);
    return true;
}

static bool has_done_its_part(const struct coordinator *coordinator, size_t agent)
{
    const Pb__Header *header = coordinator->header;
    uint64_t planned =
        header->workload->transactions_per_unit * share_units(header->agents[agent]->share);
    return merger_expected_second(coordinator->merger, agent) * NS_PER_S >= coordinator->end_ns ||
           (planned > 0 && coordinator->participants[agent].done_transactions == planned);
}

static bool take_finish(struct coordinator *coordinator, size_t agent, Pb__RunFinished report)
{
    // Refuse the final report of an agent that finished too early. Accepting it would lower the
    // figures unnoticed.
    if (!report.status || !has_done_its_part(coordinator, agent))
        return false;
    Pb__AgentStatus status = *report.status;
    status.agent = (uint32_t)agent;
    trim_to_stop(coordinator, agent, &status);
    report.status = &status;
    Pb__AgentFinished finished = PB__AGENT_FINISHED__INIT;
    finished.agent = (uint32_t)agent;
    finished.report = &report;
    const Pb__Record *record = RECORD(AGENT_FINISHED, agent_finished, &finished);
    if (!is_acceptable(coordinator, record))
        return false;
    message_free(coordinator->participants[agent].status);
    coordinator->participants[agent].status = NULL;
    retire(coordinator, agent);
    emit(coordinator, record);
    return true;
}

// Prints the full text of an error whose stored sample is redacted. Each such error is printed
// once, however many agents report it, and never reaches the result.
static void show_in_full(struct coordinator *coordinator, const Pb__WithheldError *error)
{
    bool is_new = coordinator->shown_count < MAX_ERROR_GROUPS;
    for (size_t i = 0; is_new && i < coordinator->shown_count; i++)
        is_new = strcmp(coordinator->shown_samples[i], error->sample) != 0;
    if (!is_new)
        return;
    coordinator->shown_samples[coordinator->shown_count++] =
        arena_text(&coordinator->arena, error->sample);
    log_notice("error: %s\n  in full, which the result does not keep: %s", error->sample,
               error->cause);
}

void coordinator_take_report(struct coordinator *coordinator, int64_t now_ns, size_t agent,
                             const Pb__Report *report)
{
    if (!coordinator->participants[agent].running)
        return;
    coordinator->participants[agent].last_heard_ns = now_ns;
    bool sensible = true;
    switch (report->kind_case) {
    case PB__REPORT__KIND_RUN_SECOND:
        sensible = take_second(coordinator, now_ns, agent, report->run_second);
        break;
    case PB__REPORT__KIND_OUTAGE:
        sensible = take_outage(coordinator, agent, *report->outage);
        break;
    case PB__REPORT__KIND_RUN_FINISHED:
        sensible = take_finish(coordinator, agent, *report->run_finished);
        break;
    case PB__REPORT__KIND_RUN_FAULT:
        if (report->run_fault->is_out_of_rows)
            coordinator_stop_for_rows(coordinator, report->run_fault->second * NS_PER_S,
                                      report->run_fault->error);
        else
            coordinator_stop(coordinator, now_ns, PB__STOP_CAUSE__DATABASE_FAULT,
                             report->run_fault->error);
        break;
    case PB__REPORT__KIND_WITHHELD_ERROR:
        show_in_full(coordinator, report->withheld_error);
        break;
    default:
        coordinator->actions.log_report(coordinator->actions.context, report);
        break;
    }
    if (!sensible)
        dismiss(coordinator, now_ns, agent, "it sent a report that makes no sense");
}

void coordinator_note_silence(struct coordinator *coordinator, size_t agent, int64_t from_ns,
                              int64_t until_ns)
{
    path_watch_add_silence(coordinator->paths, agent, from_ns, until_ns);
}

void coordinator_check_deadlines(struct coordinator *coordinator, int64_t now_ns)
{
    int64_t last_moment_ns = coordinator->end_ns + coordinator->header->workload->drain_limit_ns;
    for (size_t agent = 0; agent < coordinator->header->n_agents; agent++) {
        int64_t due_ns = (merger_expected_second(coordinator->merger, agent) + 1) * NS_PER_S;
        due_ns = due_ns < last_moment_ns ? due_ns : last_moment_ns;
        if (due_ns >= coordinator->end_ns)
            due_ns += catalog_audit_ns(coordinator->header->workload);
        if (coordinator->participants[agent].running && now_ns > due_ns + coordinator->patience_ns)
            dismiss(coordinator, now_ns, agent, "it still answers, but its run is stuck");
    }
}

int64_t coordinator_end_ns(const struct coordinator *coordinator)
{
    return coordinator->end_ns;
}

int64_t coordinator_pause_ns(const struct coordinator *coordinator)
{
    return coordinator->pause_ns;
}

bool coordinator_is_done(const struct coordinator *coordinator)
{
    return coordinator->running_count == 0;
}
