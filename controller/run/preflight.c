#include "controller/run/preflight.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/measure/catalog.h"
#include "controller/journal/groups.h"
#include "controller/run/event_runner.h"
#include "controller/run/group_settings.h"
#include "controller/run/plan.h"
#include "controller/run/sampler.h"

#include <stdlib.h>
#include <sys/param.h>

// Agents' seconds are merged by their number, so the agents' clocks must agree to well within a
// second.
#define DOUBTFUL_CLOCK_NS (100 * NS_PER_MS)
#define USELESS_CLOCK_NS NS_PER_S

#define READY_TIMEOUT_NS (180 * NS_PER_S)
#define READY_TIMEOUT_PER_CONNECTION_NS (100 * NS_PER_MS)
// Agents report their logins once a second. The first line of progress waits this long so that it
// can show a count.
#define FIRST_PROGRESS_NS (1500 * NS_PER_MS)
#define PROGRESS_PERIOD_NS (3 * NS_PER_S)
// Once an agent has failed, the others get this long to fail too, so that all are named at once.
#define OTHER_FAILURES_NS (2 * NS_PER_S)

enum {
    DESCRIPTORS_PER_LOOP = 4,
    DESCRIPTORS_PER_AGENT = 32,
    MOST_FAILURES_SHOWN = 10,
};

// Says why the agent cannot do its share of the run, in the arena; NULL if it can.
static const char *find_flaw(const struct testbed *testbed, const Pb__Header *header, size_t index,
                             struct arena *arena)
{
    const struct fleet_agent *agent = fleet_agent(testbed->fleet, index);
    const Pb__AgentPlan *plan = header->agents[index];
    if (agent->lost)
        return arena_format(arena, "agent %s was lost; start the fleet again", agent->name);

    struct short_text doubt = text_latency((uint64_t)(plan->clock_uncertainty_ns / NS_PER_US));
    if (plan->clock_uncertainty_ns > USELESS_CLOCK_NS)
        return arena_format(arena,
                            "the clock of agent %s is known only to within %s, because its link is "
                            "that slow; run the controller nearer to it",
                            agent->name, doubt.text);
    if (plan->clock_uncertainty_ns > DOUBTFUL_CLOCK_NS)
        log_warning("the clock of agent %s is known only to within %s; its seconds may be that far "
                    "from the others'",
                    agent->name, doubt.text);

    uint64_t connections = plan->share->connections;
    if (catalog_uses_replicas(header->workload))
        connections *= 2;
    if (header->n_replicas > 0) // each loop opens further connections to measure the replicas' lag
        connections += (header->n_replicas + 1) * plan->share->loops;
    uint64_t needed = DESCRIPTORS_PER_AGENT + (uint64_t)DESCRIPTORS_PER_LOOP * plan->share->loops +
                      (header->workload->simulated ? 0 : connections);
    if (needed > agent->descriptor_limit)
        return arena_format(arena,
                            "agent %s may open %s files and needs %s; raise its hard limit (ulimit "
                            "-Hn, or LimitNOFILE in systemd), or lower --connections",
                            agent->name, text_count(agent->descriptor_limit).text,
                            text_count(needed).text);
    if (agent->threads > plan->share->loops)
        log_warning("agent %s starts %u of the %u threads asked for: each needs a %s and a "
                    "connection",
                    agent->name, plan->share->loops, agent->threads,
                    header->workload->catalog->unit);
    return NULL;
}

// Keeps the latest failure for the caller to report, and logs the one before it.
static void add_failure(size_t *count, struct error *error, const char *failure)
{
    if (++*count > 1 && *count <= MOST_FAILURES_SHOWN)
        log_error("%s", error->message);
    if (*count <= MOST_FAILURES_SHOWN)
        error_set(error, "%s", failure);
}

static bool sum_up_failures(size_t count, struct error *error)
{
    return count == 0 ||
           (count > MOST_FAILURES_SHOWN && error_wrap(error, "%zu agents failed, such as", count));
}

static bool check_agents(const struct testbed *testbed, const Pb__Header *header,
                         struct error *error)
{
    struct arena arena = {0};
    size_t failures = 0;
    for (size_t agent = 0; agent < header->n_agents; agent++) {
        const char *flaw = share_units(header->agents[agent]->share) > 0
                               ? find_flaw(testbed, header, agent, &arena)
                               : NULL;
        if (flaw)
            add_failure(&failures, error, flaw);
    }
    arena_clear(&arena);
    return sum_up_failures(failures, error);
}

struct roll_call {
    // For each agent, the number of its groups that it has not yet reported as ready.
    uint32_t *awaited;
    size_t awaited_count;
    int64_t deadline_ns;
    size_t failures;
    struct run_view *view; // NULL in a dry run
    uint32_t *logins;      // the connections opened so far, for each group on each agent
    uint32_t login_total;
    bool has_login_reports;
};

// Whether the sampler can reuse the connection that the survey of the database left open. With one
// endpoint and no groups, the first agent does both jobs, on one connection.
static bool sampler_inherits_connection(const struct testbed *testbed, const Pb__Header *header)
{
    return !testbed->groups && testbed->server_count + testbed->replica_count == 1 &&
           sampler_keeps_connections(testbed, header);
}

static void send_prepare(const struct testbed *testbed, const Pb__Header *header,
                         struct roll_call *call)
{
    struct arena arena = {0};
    uint32_t *loops_so_far = arena_new(&arena, header->n_agents, sizeof *loops_so_far);
    int64_t audit_ns = 0;
    for (uint32_t group = 0; group < header_group_count(header); group++) {
        const Pb__Header *own = header_of_group(header, group, &arena);
        const Pb__Database *database = testbed_of_group(testbed, group)->database;
        Pb__PrepareRun prepare = PB__PREPARE_RUN__INIT;
        prepare.group = group;
        prepare.workload = own->workload;
        if (database) {
            prepare.database = arena_copy(&arena, database, sizeof *database);
            prepare.database->is_for_scripts = own->workload->script != NULL;
        }
        audit_ns = MAX(audit_ns, catalog_audit_ns(own->workload));
        for (size_t agent = 0; agent < header->n_agents; agent++) {
            prepare.share = own->agents[agent]->share;
            if (share_units(prepare.share) == 0)
                continue;
            prepare.threads = header->agents[agent]->share->loops;
            prepare.first_thread = loops_so_far[agent];
            loops_so_far[agent] += prepare.share->loops;
            prepare.keeps_idle_connection = agent == fleet_first_agent(testbed->fleet) &&
                                            sampler_inherits_connection(testbed, header);
            prepare.joins_run = call->awaited[agent]++ > 0;
            call->awaited_count += !prepare.joins_run;
            fleet_send(testbed->fleet, agent, COMMAND(PREPARE_RUN, prepare_run, &prepare));
        }
    }
    arena_clear(&arena);
    uint32_t most_connections = 0;
    for (size_t agent = 0; testbed->database && agent < header->n_agents; agent++)
        most_connections = MAX(most_connections, header->agents[agent]->share->connections);
    call->deadline_ns = clock_now_ns() + READY_TIMEOUT_NS +
                        most_connections * READY_TIMEOUT_PER_CONNECTION_NS + audit_ns;
}

static bool take_timeout(const Pb__Header *header, const struct roll_call *call,
                         struct error *error)
{
    if (call->failures > 0)
        return false;
    size_t first = 0;
    while (!call->awaited[first])
        first++;
    if (clock_now_ns() >= call->deadline_ns)
        return error_set(error,
                         "agent %s did not get ready in time; check its machine, and that it "
                         "reaches the database",
                         header->agents[first]->name);
    struct text line = {0};
    if (call->has_login_reports)
        text_add(&line, "Logged in: %s of %s connections; waiting",
                 text_count(call->login_total).text, text_count(header->connections).text);
    else
        text_add(&line, "Waiting");
    if (call->awaited_count == 1)
        log_info("%s for agent %s to get ready", line.bytes, header->agents[first]->name);
    else
        log_info("%s for %s agents to get ready, such as %s", line.bytes,
                 text_count(call->awaited_count).text, header->agents[first]->name);
    free(line.bytes);
    return true;
}

static void count_logins(const Pb__Header *header, struct roll_call *call, struct fleet_event event,
                         uint32_t done)
{
    size_t group = event.report->group % header_group_count(header);
    const Pb__Share *share = header->n_groups ? header->groups[group]->shares[event.agent]
                                              : header->agents[event.agent]->share;
    uint32_t *logins = &call->logins[group * header->n_agents + event.agent];
    call->login_total -= *logins;
    *logins = MIN(done, share->connections);
    call->login_total += *logins;
    if (call->view && call->has_login_reports)
        run_view_set_logins(call->view, call->login_total, header->connections);
}

static bool take_event(Pb__Header *header, struct roll_call *call, struct fleet_event event,
                       struct error *error)
{
    if (event.kind == FLEET_INTERRUPTED)
        return error_set(error, "interrupted before the run began");
    if (event.kind == FLEET_TIMEOUT)
        return take_timeout(header, call, error);

    Pb__AgentPlan *agent = header->agents[event.agent];
    if (event.kind == FLEET_AGENT_LOST)
        return share_units(agent->share) == 0 ||
               error_set(error, "agent %s was lost before the run began: %s", agent->name,
                         event.cause);
    if (event.report->kind_case == PB__REPORT__KIND_LOGINS && call->awaited[event.agent]) {
        call->has_login_reports = true;
        count_logins(header, call, event, event.report->logins->done);
    }
    if (event.report->kind_case != PB__REPORT__KIND_RUN_READY || !call->awaited[event.agent])
        return true;
    if (event.report->run_ready->error[0]) {
        struct error failure;
        error_set(&failure, "agent %s: %s", agent->name, event.report->run_ready->error);
        if (event.report->group < header->n_groups)
            error_wrap(&failure, "group %s",
                       header->workload->catalog->groups[event.report->group]->key);
        add_failure(&call->failures, error, failure.message);
    } else {
        count_logins(header, call, event, UINT32_MAX);
    }
    agent->shares_database_host |= event.report->run_ready->shares_database_host;
    agent->logins_ns = event.report->run_ready->logins_ns;
    call->awaited_count -= --call->awaited[event.agent] == 0;
    return true;
}

bool preflight_prepare_agents(const struct testbed *testbed, Pb__Header *header,
                              struct run_view *view, struct error *error)
{
    struct roll_call call = {
        .awaited = memory_new(header->n_agents, sizeof(uint32_t)),
        .view = view,
        .logins = memory_new(header->n_agents * header_group_count(header), sizeof(uint32_t))};
    send_prepare(testbed, header, &call);
    bool going = true;
    int64_t progress_ns = clock_now_ns() + FIRST_PROGRESS_NS;
    while (going && call.awaited_count > 0) {
        struct fleet_event event = fleet_next(testbed->fleet, progress_ns);
        if (event.kind == FLEET_TIMEOUT)
            progress_ns = clock_now_ns() + PROGRESS_PERIOD_NS;
        bool had_failed = call.failures > 0;
        going = take_event(header, &call, event, error);
        if (call.failures > 0 && !had_failed)
            progress_ns = clock_now_ns() + OTHER_FAILURES_NS;
    }
    free(call.awaited);
    free(call.logins);
    return sum_up_failures(call.failures, error) && going;
}

static bool is_same_server(const Pb__Header *a, const Pb__Header *b)
{
    const Pb__Path *ours = a->n_servers ? a->servers[0]->path : NULL,
                   *theirs = b->n_servers ? b->servers[0]->path : NULL;
    return (ours && theirs && ours->started_at_unix_us == theirs->started_at_unix_us &&
            !b->servers[0]->behind_pooler);
}

// Checks and prepares one group's database. The check of free connections also counts those of the
// other groups on the same server.
static bool prepare_database(const struct testbed *testbed, const struct run_settings *run,
                             const Pb__Header *header, size_t group, bool rehearsal,
                             struct error *error)
{
    struct arena arena = {0};
    const Pb__Header *own = header_of_group(header, group, &arena);
    uint32_t connections = own->connections;
    for (size_t i = 0; i < header->n_groups; i++) {
        const Pb__Header *other = header_of_group(header, i, &arena);
        connections += i != group && is_same_server(own, other) ? other->connections : 0;
    }
    struct run_settings settings = group_settings_in_force(run, group);
    const struct workload_planner *planner = settings.planner;
    testbed = testbed_of_group(testbed, group);
    bool is_ready = testbed_check_connections(testbed, connections, error) &&
                    (!planner->send_inputs || planner->send_inputs(own, testbed->fleet, error)) &&
                    (!testbed->database ||
                     planner->install(run_settings_of_workload(&settings), testbed->fleet,
                                      testbed->database, own->workload, rehearsal, error));
    arena_clear(&arena);
    return is_ready;
}

bool preflight(const struct testbed *testbed, const struct run_settings *settings,
               Pb__Header *header, struct run_view *view, struct error *error)
{
    if (!check_agents(testbed, header, error))
        return false;
    if (testbed->uses_replicas && header->connections < testbed->replica_count)
        log_warning("only %u of the %zu replicas get reads, since each connection reads from one; "
                    "raise --connections",
                    header->connections, testbed->replica_count);
    for (size_t group = 0; group < header_group_count(header); group++)
        if (!prepare_database(testbed, settings, header, group, !view, error))
            return false;
    return event_runner_try_logins(testbed, settings, error) &&
           preflight_prepare_agents(testbed, header, view, error);
}
