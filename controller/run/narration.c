#include "controller/run/narration.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/measure/catalog.h"
#include "common/measure/tally.h"
#include "controller/figures/events.h"
#include "controller/figures/moves.h"
#include "controller/figures/schedule_text.h"
#include "controller/journal/groups.h"
#include "controller/run/plan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// Once no transaction has ended for this many seconds, the log names the session whose lock the run
// waits for.
#define BLOCKED_FOR_S 2

// Describes the plan in one line without a newline, as in "10 warehouses, 20 connections, 2
// agents". The caller frees the text.
static char *plan_sentence(const Pb__Header *header)
{
    const Pb__Workload *workload = header->workload;
    size_t used = 0;
    for (size_t i = 0; i < header->n_agents; i++)
        used += share_units(header->agents[i]->share) > 0;
    struct text line = {0};
    text_add(&line, "%s %s%s, %s %sconnection%s, %s agent%s", text_count(workload->units).text,
             workload->catalog->unit, text_plural(workload->units),
             text_count(header->connections).text, workload->simulated ? "simulated " : "",
             text_plural(header->connections), text_count(used).text, text_plural(used));
    if (used < header->n_agents)
        text_add(&line, " (and %zu spare)", header->n_agents - used);
    struct arena arena = {0};
    if (workload->rate)
        text_add(&line, ", %s", schedule_describe(workload->rate, &arena));
    arena_clear(&arena);
    return line.bytes;
}

static void add_servers(struct text *text, const Pb__Header *header)
{
    for (size_t i = 0; i < header->n_servers; i++) {
        const Pb__ServerInfo *server = header->servers[i];
        text_add(text, "Database: %s", server->address);
        if (server->spare_case == PB__SERVER_INFO__SPARE_SPARE_CONNECTIONS)
            text_add(text, " (%s connections to spare)",
                     text_count(server->spare_connections).text);
        text_add(text, "\n");
    }
    for (size_t i = 0; i < header->n_replicas; i++)
        text_add(text, "Replica: %s\n", header->replicas[i]->address);
}

static void add_paths(struct text *text, const Pb__Header *header, int name_width)
{
    text_add(text, "\n%-*s  %10s  Reaches\n", name_width, "Agent", "Round trip");
    for (size_t i = 0; i < header->n_agents; i++) {
        const Pb__Path *path = header->agents[i]->path;
        text_add(text, "%-*s  %10s  %s%s\n", name_width, header->agents[i]->name,
                 path && path->round_trip_ns
                     ? text_latency((uint64_t)(path->round_trip_ns / NS_PER_US)).text
                     : "unknown",
                 path ? path->address : "nothing", path && path->in_recovery ? " (a standby)" : "");
    }
}

static void add_agents(struct text *text, const Pb__Header *header)
{
    int width = (int)strlen("Agent");
    for (size_t i = 0; i < header->n_agents; i++) {
        int length = (int)strlen(header->agents[i]->name);
        width = length > width ? length : width;
    }
    const char *unit = header->workload->catalog->unit;
    char units[20];
    snprintf(units, sizeof units, "%c%.17ss", toupper((unsigned char)unit[0]), unit + 1);
    text_add(text, "\n%-*s  %13s  %11s  %5s  %5s  %15s  Host\n", width, "Agent", units,
             "Connections", "Loops", "Cores", "Max clock error");
    for (size_t i = 0; i < header->n_agents; i++) {
        const Pb__AgentPlan *agent = header->agents[i];
        const Pb__Share *share = agent->share;
        text_add(text, "%-*s  %13s  %11u  %5u  %5u  %15s  %s\n", width, agent->name,
                 share_range_text(header->workload, share).text, share->connections, share->loops,
                 agent->cores,
                 text_latency((uint64_t)(agent->clock_uncertainty_ns / NS_PER_US)).text,
                 agent->host);
    }
    if (header->n_servers > 0)
        add_paths(text, header, width);
}

static void add_group_line(struct text *text, const Pb__Header *header, size_t group)
{
    struct arena arena = {0};
    const Pb__Header *own = header_of_group(header, group, &arena);
    char *sentence = plan_sentence(own);
    int64_t warmup_ns = header->workload->warmup_ns;
    text_add(text, "  %8s  group %s, until %s: %s\n",
             text_duration(MAX(catalog_load_start_ns(own->workload) - warmup_ns, 0)).text,
             header->workload->catalog->groups[group]->key,
             text_duration(catalog_end_ns(own->workload) - warmup_ns).text, sentence);
    free(sentence);
    arena_clear(&arena);
}

static void add_timeline(struct text *text, const Pb__Header *header)
{
    if (header->n_groups + header->n_events == 0)
        return;
    text_add(text, "\nTimeline, from the start of the measured interval:\n");
    for (int64_t at_ns = 0, next_ns; at_ns < INT64_MAX; at_ns = next_ns) {
        next_ns = INT64_MAX;
        for (size_t i = 0; i < header->n_groups + header->n_events; i++) {
            const Pb__Event *event =
                i < header->n_groups ? NULL : header->events[i - header->n_groups];
            int64_t own_ns = event ? event->at_ns : header->workload->catalog->groups[i]->from_ns;
            if (own_ns > at_ns)
                next_ns = MIN(next_ns, own_ns);
            else if (own_ns == at_ns && !event)
                add_group_line(text, header, i);
            else if (own_ns == at_ns)
                text_add(text, "  %8s  event %s (%s)\n",
                         text_duration(at_ns - header->workload->warmup_ns).text, event->name,
                         event->is_shell ? "a shell command" : "SQL");
        }
    }
}

void narration_print_plan(const Pb__Header *header, FILE *out)
{
    char *sentence = plan_sentence(header);
    struct text text = {0};
    if (header->workload->transactions_per_unit > 0)
        text_add(&text, "Plan: %s; until each has done %s\n", sentence,
                 text_count(header->workload->transactions_per_unit).text);
    else
        text_add(&text, "Plan: %s; %s of warm-up, then %s measured\n", sentence,
                 text_duration(header->workload->warmup_ns).text,
                 text_duration(header->workload->duration_ns).text);
    add_servers(&text, header);
    add_timeline(&text, header);
    add_agents(&text, header);
    fputs(text_make_printable(text.bytes, true), out);
    free(text.bytes);
    free(sentence);
}

static void announce_start(const Pb__Header *header)
{
    char *sentence = plan_sentence(header);
    log_info("Started: %s", sentence);
    free(sentence);
}

static void announce_loss(const Pb__Header *header, const Pb__AgentLost *lost)
{
    const Pb__AgentPlan *agent = header->agents[lost->agent];
    if (share_units(agent->share) == 0) {
        log_warning("lost the spare agent %s, which changes no figure: %s", agent->name,
                    lost->cause);
        return;
    }
    log_warning("lost agent %s, with %ss %s, at %.1f s: %s", agent->name,
                header->workload->catalog->unit,
                share_range_text(header->workload, agent->share).text, clock_seconds(lost->at_ns),
                lost->cause);
}

static void announce_outage(struct narration *narration, const Pb__Outage *outage)
{
    // In a distributed database, an outage may mean that a worker node died while the connections
    // to the coordinator node stayed up. The message is worded differently then.
    const Pb__DatasetInfo *dataset = narration->header->dataset;
    bool has_workers = dataset && dataset->distributed;
    const Pb__Header *header = narration->header;
    const char *name = header->agents[outage->agent]->name;
    if (!outage->over && narration->open_outages++ == 0) {
        narration->first_agent_out = outage->agent;
        narration->is_one_agent_out = header->n_agents > 1 && !has_workers;
        if (narration->is_one_agent_out)
            log_warning("agent %s lost its connection at %.1f s; reconnecting", name,
                        clock_seconds(outage->start_ns));
        else
            log_warning("lost %s at %.1f s; %s",
                        has_workers ? "a node of the cluster" : "the connection to the database",
                        clock_seconds(outage->start_ns),
                        has_workers ? "trying again" : "reconnecting");
    } else if (narration->is_one_agent_out && outage->agent != narration->first_agent_out) {
        narration->is_one_agent_out = false;
        log_warning("more agents lost the connection to the database");
    }
    if (!outage->over || narration->open_outages == 0 || --narration->open_outages > 0)
        return;
    if (narration->is_one_agent_out)
        log_info("Agent %s commits again at %.1f s", name, clock_seconds(outage->end_ns));
    else
        log_info("The database commits again at %.1f s", clock_seconds(outage->end_ns));
}

static void announce_move(const Pb__ServerMoved *move)
{
    struct arena arena = {0};
    log_info("Endpoint %u has moved to the server %s by %.1f s", move->endpoint + 1,
             server_name(move->server, &arena), clock_seconds(move->at_ns));
    arena_clear(&arena);
}

static void announce_stop(const Pb__Stopped *stopped)
{
    if (stopped->cause == PB__STOP_CAUSE__AGENT_LOST)
        log_info("Stopping early, because an agent was lost");
    else if (stopped->cause == PB__STOP_CAUSE__OUT_OF_ROWS)
        log_info("Stopping early, because the rows of %s have run out", stopped->detail);
    else if (stopped->cause != PB__STOP_CAUSE__INTERRUPTED)
        log_info("Stopping early: %s", stopped->detail);
}

static void announce_event(const Pb__Header *header, const Pb__EventMark *mark)
{
    const char *name = header->events[mark->event]->name;
    if (mark->kind <= PB__EVENT_MARK__KIND__DONE)
        log_info("Event %s %s at %.1f s", name, event_outcome_words(mark->kind),
                 clock_seconds(mark->at_ns));
    else
        log_warning("event %s %s at %.1f s%s%s", name, event_outcome_words(mark->kind),
                    clock_seconds(mark->at_ns), mark->error[0] ? ": " : "", mark->error);
}

static void note_progress(struct narration *narration, const Pb__Interval *interval)
{
    narration->still_seconds++;
    for (size_t i = 0; i < interval->n_tallies; i++) {
        if (outcomes_done(interval->tallies[i]->outcomes) > 0)
            narration->still_seconds = 0;
    }
    narration->has_named_blocker &= narration->still_seconds > 0;
}

// Logs the session that blocks the run while the run still goes on. A run with --transactions would
// otherwise wait for ever, and the user would never see the diagnosis in the report.
static void announce_blocker(struct narration *narration, const Pb__Activity *activity)
{
    if (narration->still_seconds < BLOCKED_FOR_S || narration->has_named_blocker || !activity ||
        activity->n_blockers == 0 || !activity->blockers[0]->session)
        return;
    narration->has_named_blocker = true;
    const Pb__OtherSession *session = activity->blockers[0]->session;
    const char *event = events_owner_of_session(narration->header, session->application);
    if (event)
        log_info("The run waits for a lock that the event %s holds", event);
    else if (session->pid == 0)
        log_warning("the run waits for a lock that a prepared transaction holds; find it in "
                    "pg_prepared_xacts, and commit it or roll it back");
    else
        log_warning("the run waits for a lock that session %u (%s) holds; let it finish, or end "
                    "it with SELECT pg_terminate_backend(%u)",
                    session->pid, session->application[0] ? session->application : "unnamed",
                    session->pid);
}

void narration_take(struct narration *narration, const Pb__Record *record)
{
    switch (record->kind_case) {
    case PB__RECORD__KIND_HEADER:
        announce_start(narration->header = record->header);
        break;
    case PB__RECORD__KIND_INTERVAL:
        note_progress(narration, record->interval);
        break;
    case PB__RECORD__KIND_SERVER_SAMPLE:
        announce_blocker(narration, record->server_sample->activity);
        break;
    case PB__RECORD__KIND_AGENT_LOST:
        announce_loss(narration->header, record->agent_lost);
        break;
    case PB__RECORD__KIND_OUTAGE:
        announce_outage(narration, record->outage);
        break;
    case PB__RECORD__KIND_SERVER_MOVED:
        announce_move(record->server_moved);
        break;
    case PB__RECORD__KIND_EVENT_MARK:
        announce_event(narration->header, record->event_mark);
        break;
    case PB__RECORD__KIND_STOPPED:
        announce_stop(record->stopped);
        break;
    default:
        break;
    }
}
