#include "controller/fleet/paths.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

#define TRACE_TIMEOUT_NS (30 * NS_PER_S)
// A login that is refused this quickly may only have hit the connection limit because of the other
// agents' logins, so it is retried alone.
#define QUICK_REFUSAL_NS NS_PER_S

enum {
    MOST_AT_ONCE = 16 // concurrent logins; a large fleet must not use up the server's connections
};

// The task that asks one agent which server it reaches at one endpoint.
struct trace {
    uint64_t task_id; // 0 unless the task is running
    int64_t sent_ns;
    bool may_pass_alone;
    const char *failure;
};

struct survey {
    struct fleet *fleet;
    const Pb__Database *database;
    bool only_reads;
    size_t agent_count;
    struct paths *paths;
    struct trace *traces; // one for each agent, for the endpoint that is being surveyed
    const char **causes;  // for each agent, what is wrong with it, or NULL
    struct arena arena;
};

static Pb__Path **path_at(const struct paths *paths, size_t agent, size_t endpoint)
{
    return &paths->by_agent[agent * paths->endpoint_count + endpoint];
}

const Pb__Path *paths_of(const struct paths *paths, size_t agent, size_t endpoint)
{
    return paths->by_agent ? *path_at(paths, agent, endpoint) : NULL;
}

void paths_fini(struct paths *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        message_free(paths->by_agent[i]);
    free(paths->by_agent);
    *paths = (struct paths){0};
}

static void send_trace(struct survey *survey, size_t agent, uint32_t endpoint)
{
    Pb__Task *task = TASK(TRACE_PATH, trace_path, &(Pb__TracePath)PB__TRACE_PATH__INIT);
    task->database = (Pb__Database *)survey->database;
    task->endpoint = endpoint;
    task->timeout_ns = TRACE_TIMEOUT_NS;
    task->closes_connection = true;
    survey->traces[agent] =
        (struct trace){fleet_send_task(survey->fleet, agent, task), .sent_ns = clock_now_ns()};
}

// Handles a report or the loss of an agent. Returns true if that ends the agent's trace task.
static bool take_event(struct survey *survey, uint32_t endpoint, struct fleet_event event)
{
    struct trace *trace = &survey->traces[event.agent];
    if (event.kind == FLEET_AGENT_LOST) {
        survey->causes[event.agent] = arena_format(&survey->arena, "was lost: %s", event.cause);
        return trace->task_id != 0;
    }
    const Pb__TaskResult *result = event.report->task_result;
    if (event.report->kind_case != PB__REPORT__KIND_TASK_RESULT || !trace->task_id ||
        result->id != trace->task_id)
        return false;
    if (result->kind_case == PB__TASK_RESULT__KIND_PATH)
        *path_at(survey->paths, event.agent, endpoint) = message_clone(&result->path->base);
    else
        trace->failure = arena_text(&survey->arena, result->error);
    trace->may_pass_alone = result->retryable && clock_now_ns() - trace->sent_ns < QUICK_REFUSAL_NS;
    return true;
}

// Runs the trace task on each agent that has `may_pass_alone` set, at most `most_at_once` at a
// time.
static bool trace_endpoint(struct survey *survey, uint32_t endpoint, size_t most_at_once,
                           struct error *error)
{
    size_t next = 0, under_way = 0;
    int64_t deadline_ns = 0;
    for (;;) {
        for (; next < survey->agent_count && under_way < most_at_once; next++) {
            if (!survey->traces[next].may_pass_alone || fleet_agent(survey->fleet, next)->lost)
                continue;
            send_trace(survey, next, endpoint);
            under_way++;
            deadline_ns = clock_now_ns() + TRACE_TIMEOUT_NS + FLEET_RESULT_GRACE_NS;
        }
        if (under_way == 0)
            return true;
        struct fleet_event event = fleet_next(survey->fleet, deadline_ns);
        if (event.kind == FLEET_INTERRUPTED)
            return error_set(error, "interrupted");
        if (event.kind != FLEET_TIMEOUT && take_event(survey, endpoint, event)) {
            survey->traces[event.agent].task_id = 0;
            under_way--;
        }
        for (size_t i = 0; event.kind == FLEET_TIMEOUT && i < next; i++) {
            if (!survey->traces[i].task_id)
                continue;
            survey->traces[i] = (struct trace){.failure = "it gave no answer in time"};
            under_way--;
        }
    }
}

static bool is_same_cluster(const Pb__Cluster *a, const Pb__Cluster *b)
{
    bool is_same = a && b && a->n_nodes == b->n_nodes && a->n_nodes > 1;
    for (size_t i = 0; is_same && i < a->n_nodes; i++)
        is_same = strcmp(a->nodes[i]->address, b->nodes[i]->address) == 0;
    return is_same;
}

// Servers are compared by their start times. If either did not report one, they are assumed to be
// the same.
static bool is_same_server(const Pb__Path *a, const Pb__Path *b)
{
    return a->started_at_unix_us == b->started_at_unix_us || !a->started_at_unix_us ||
           !b->started_at_unix_us;
}

// Returns NULL if `path` leads to the same database as `usual`. Otherwise returns words that say
// what it leads to, such as "another server".
static const char *difference(const struct survey *survey, uint32_t endpoint, const Pb__Path *path,
                              const Pb__Path *usual)
{
    bool is_replica = endpoint >= survey->database->n_endpoints;
    if (*path->database && *usual->database && strcmp(path->database, usual->database) != 0)
        return "another database";
    if (is_same_server(path, usual) || is_same_cluster(path->cluster, usual->cluster))
        return NULL;
    // Logical replicas share no identifier that could be compared. That is acceptable for
    // --replica, because each connection to a replica is verified by itself.
    if (!path->in_recovery && !usual->in_recovery)
        return is_replica ? NULL : "another server";
    if (path->system_identifier != usual->system_identifier)
        return path->in_recovery ? "a standby of another server" : "another server";
    if (survey->only_reads || is_replica || path->in_recovery == usual->in_recovery)
        return NULL;
    return path->in_recovery ? "a standby, although the work may write" : "the primary";
}

static size_t count_alike(const struct survey *survey, uint32_t endpoint, const Pb__Path *usual)
{
    size_t count = 0;
    for (size_t agent = 0; agent < survey->agent_count; agent++) {
        const Pb__Path *path = paths_of(survey->paths, agent, endpoint);
        count += path && !difference(survey, endpoint, path, usual);
    }
    return count;
}

// Returns an agent that reaches the server which most agents reach. Among those, one that reaches a
// primary is preferred, because a standby would also compare as equal to a copy of that primary.
// `*is_tied` is set if as many agents reach a different server.
static size_t find_usual_agent(const struct survey *survey, uint32_t endpoint, bool *is_tied)
{
    const Pb__Path *usual = NULL;
    size_t usual_agent = 0, most = 0;
    for (size_t agent = 0; agent < survey->agent_count; agent++) {
        const Pb__Path *path = paths_of(survey->paths, agent, endpoint);
        bool is_alike = path && usual && !difference(survey, endpoint, path, usual);
        if (!path || (is_alike && (path->in_recovery || !usual->in_recovery)))
            continue;
        size_t count = count_alike(survey, endpoint, path);
        if (count > most || is_alike) {
            *is_tied &= count <= most;
            usual = path;
            usual_agent = agent;
            most = count;
        } else {
            *is_tied |= count == most;
        }
    }
    return usual_agent;
}

static const char *option_text(struct survey *survey, uint32_t endpoint)
{
    size_t servers = survey->database->n_endpoints;
    if (endpoint >= servers)
        return arena_format(&survey->arena, "--replica number %zu", endpoint - servers + 1);
    return servers > 1 ? arena_format(&survey->arena, "--db number %u", endpoint + 1) : "--db";
}

static void list_other_servers(struct survey *survey, uint32_t endpoint, size_t usual_agent)
{
    const Pb__Path *usual = paths_of(survey->paths, usual_agent, endpoint);
    struct text list = {0};
    for (size_t agent = 0; agent < survey->agent_count; agent++) {
        const Pb__Path *path = paths_of(survey->paths, agent, endpoint);
        if (path && !survey->causes[agent] && !is_same_server(path, usual))
            text_add(&list, ", %s reaches %s", fleet_agent(survey->fleet, agent)->name,
                     path->address);
    }
    if (list.length > 0)
        log_info("%s leads to several %s: %s reaches %s%s", option_text(survey, endpoint),
                 usual->cluster ? "nodes of one cluster" : "servers with the same data",
                 fleet_agent(survey->fleet, usual_agent)->name, usual->address, list.bytes);
    free(list.bytes);
}

// Gives a cause to each host that reaches a different database from most others. Returns false if
// there is a tie for the most common database.
static bool compare_hosts(struct survey *survey, uint32_t endpoint)
{
    bool is_tied = false;
    size_t usual_agent = find_usual_agent(survey, endpoint, &is_tied);
    const Pb__Path *usual = paths_of(survey->paths, usual_agent, endpoint);
    for (size_t agent = 0; usual && agent < survey->agent_count; agent++) {
        const Pb__Path *path = paths_of(survey->paths, agent, endpoint);
        const char *what = path ? difference(survey, endpoint, path, usual) : NULL;
        if (what && !survey->causes[agent])
            survey->causes[agent] = arena_format(
                &survey->arena,
                "reaches %s: there %s leads to %s/%s, but on %s to %s/%s. Check how that host "
                "resolves the name (/etc/hosts, DNS, a local pooler), or give an address",
                what, option_text(survey, endpoint), path->address, path->database,
                fleet_agent(survey->fleet, usual_agent)->name, usual->address, usual->database);
    }
    if (usual)
        list_other_servers(survey, endpoint, usual_agent);
    return !is_tied;
}

static size_t count_reached(const struct survey *survey, size_t agent, size_t from, size_t to)
{
    size_t count = 0;
    for (size_t endpoint = from; endpoint < to; endpoint++)
        count += paths_of(survey->paths, agent, endpoint) != NULL;
    return count;
}

// Gives a cause to the hosts that could not connect. With several endpoints, a host may be meant to
// reach only its own. So it is at fault only if it reaches none of the --db servers, or none of the
// replicas.
static void note_unreached(struct survey *survey, uint32_t endpoint)
{
    size_t servers = survey->database->n_endpoints;
    if (endpoint + 1 != servers && endpoint + 1 != survey->paths->endpoint_count)
        return;
    for (size_t agent = 0; agent < survey->agent_count; agent++)
        if (survey->traces[agent].failure && !survey->causes[agent] &&
            count_reached(survey, agent, endpoint < servers ? 0 : servers, endpoint + 1) == 0)
            survey->causes[agent] =
                arena_format(&survey->arena, "cannot use %s: %s", option_text(survey, endpoint),
                             survey->traces[agent].failure);
}

static bool is_reached(const struct survey *survey, uint32_t endpoint)
{
    for (size_t agent = 0; agent < survey->agent_count; agent++)
        if (paths_of(survey->paths, agent, endpoint))
            return true;
    return false;
}

// If every host failed with the same message, the fault lies with the database or the option rather
// than with a host. This then fills `error` and returns true.
static bool blame_endpoint(struct survey *survey, uint32_t endpoint, struct error *error)
{
    const char *common = NULL;
    for (size_t agent = 0; agent < survey->agent_count; agent++) {
        const char *failure = survey->traces[agent].failure;
        if (common && failure && strcmp(failure, common) != 0)
            return false;
        common = failure ? failure : common;
    }
    if (!common)
        return false;
    error_set(error, "%s", common);
    if (survey->paths->endpoint_count > 1)
        error_wrap(error, "%s", option_text(survey, endpoint));
    if (survey->agent_count > 1)
        error_wrap(error, "on all %zu hosts", survey->agent_count);
    else
        error_wrap(error, "on %s", fleet_agent(survey->fleet, 0)->name);
    return true;
}

static bool trace_all(struct survey *survey, bool *is_tied, struct error *error)
{
    for (uint32_t endpoint = 0; endpoint < survey->paths->endpoint_count; endpoint++) {
        for (size_t agent = 0; agent < survey->agent_count; agent++)
            survey->traces[agent] = (struct trace){.may_pass_alone = !survey->causes[agent]};
        if (!trace_endpoint(survey, endpoint, MOST_AT_ONCE, error) ||
            (is_reached(survey, endpoint) ? !trace_endpoint(survey, endpoint, 1, error)
                                          : blame_endpoint(survey, endpoint, error)))
            return false;
        note_unreached(survey, endpoint);
        *is_tied |= !compare_hosts(survey, endpoint);
    }
    return true;
}

static void forget_agents_left_out(struct survey *survey)
{
    struct paths *paths = survey->paths;
    size_t kept = 0;
    for (size_t i = 0; i < paths->count; i++) {
        if (survey->causes[i / paths->endpoint_count])
            message_free(paths->by_agent[i]);
        else
            paths->by_agent[kept++] = paths->by_agent[i];
    }
    paths->count = kept;
}

bool paths_survey(struct paths *paths, struct fleet *fleet, const Pb__Database *database,
                  bool only_reads, struct error *error)
{
    if (!database || fleet_is_local(fleet))
        return fleet_leave_out(fleet, NULL, error);
    struct survey survey = {fleet, database, only_reads, fleet_size(fleet), .paths = paths};
    paths->endpoint_count = database->n_endpoints + database->n_replicas;
    paths->count = survey.agent_count * paths->endpoint_count;
    paths->by_agent = memory_new(paths->count, sizeof(Pb__Path *));
    survey.traces = arena_new(&survey.arena, survey.agent_count, sizeof *survey.traces);
    survey.causes = arena_new(&survey.arena, survey.agent_count, sizeof *survey.causes);

    bool is_tied = false, is_traced = trace_all(&survey, &is_tied, error);
    if (!is_traced || is_tied)
        fleet_log_bad_hosts(fleet, survey.causes);
    if (is_traced && is_tied)
        error_set(error, "the hosts reach different databases, and no more of them reach one than "
                         "another; mend the hosts that are wrong, or leave them out of the list");
    bool goes_on = is_traced && !is_tied && fleet_leave_out(fleet, survey.causes, error);
    if (goes_on)
        forget_agents_left_out(&survey);
    arena_clear(&survey.arena);
    return goes_on;
}
