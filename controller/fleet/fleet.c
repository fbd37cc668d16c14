#include "controller/fleet/fleet.h"

#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "common/wire/descriptors.h"
#include "controller/fleet/hub.h"
#include "controller/fleet/password_command.h"
#include "controller/fleet/supervisor.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#define CALL_TIMEOUT_NS (600 * NS_PER_S)
#define DESCRIBE_TIMEOUT_NS (30 * NS_PER_S)

enum {
    SPARE_DESCRIPTORS = 64,
    DESCRIPTORS_PER_LAUNCHER = 2,
};

struct fleet {
    struct fleet_plan plan;
    struct hub hub;
    struct supervisor *supervisor;
    struct password_command *password_command; // NULL without one
    struct fleet *watchers;                    // NULL without --watch-host
    struct arena arena;
    struct fleet_agent *agents;
    size_t size;
    struct absent_host *absent;
    size_t absent_count;
    bool has_final_members; // true once fleet_leave_out has succeeded
    uint64_t last_task_id;
    bool has_told_interrupt;
    Pb__Report *report; // the report that the last event points to
};

static bool check_descriptors(const struct fleet_plan *plan, struct error *error)
{
    uint64_t needed = SPARE_DESCRIPTORS + plan->settings.expect +
                      plan->hosts.count * (DESCRIPTORS_PER_LAUNCHER + 1);
    uint64_t limit = raise_descriptor_limit();
    return limit >= needed ||
           error_set(error,
                     "this fleet needs %s file descriptors on the controller, which may "
                     "open %s; raise the hard limit of 'ulimit -n'",
                     text_count(needed).text, text_count(limit).text);
}

static void announce(const struct fleet *fleet)
{
    const struct fleet_plan *plan = &fleet->plan;
    if (plan->origin == FLEET_AWAITED)
        log_info("waiting for %s agent%s at %s", text_count(plan->settings.expect).text,
                 text_plural(plan->settings.expect),
                 wire_address_url(wire_server_address(fleet->hub.server)).text);
    else if (plan->origin != FLEET_LOCAL)
        log_info("starting agents on %s host%s", text_count(plan->hosts.count).text,
                 text_plural(plan->hosts.count));
}

// Builds the list of agents from the membership. It can point to the members' strings, because
// those no longer change once the job has begun.
static void describe_agents(struct fleet *fleet)
{
    const struct fleet_plan *plan = &fleet->plan;
    const struct membership *membership = hub_lock(&fleet->hub);
    fleet->agents = memory_new(membership->size, sizeof *fleet->agents);
    fleet->absent = arena_new(&fleet->arena, membership->size, sizeof *fleet->absent);
    for (size_t i = 0; i < membership->size; i++) {
        const struct member *member = &membership->members[i];
        const char *failure = supervisor_start_failure(fleet->supervisor, i);
        if (failure) {
            fleet->absent[fleet->absent_count++] = (struct absent_host){member->name, failure};
            continue;
        }
        uint32_t agents_on_host = plan->origin == FLEET_LOCAL ? (uint32_t)membership->size : 1;
        uint32_t cores = MAX(member->cores / agents_on_host, 1);
        uint32_t threads =
            plan->settings.threads ? (uint32_t)plan->settings.threads : member->threads;
        uint32_t loops = threads ? threads : cores;
        uint32_t weight = plan->hosts.count ? plan->hosts.items[i].weight : 0;
        fleet->agents[fleet->size++] = (struct fleet_agent){
            .name = member->name,
            .host = member->host,
            .version = member->version,
            .cores = cores,
            .threads = threads,
            .weight = weight ? weight : loops,
            .descriptor_limit = member->descriptor_limit,
            .member = i,
        };
    }
    hub_unlock(&fleet->hub);
}

static struct fleet *start_agents(const struct fleet_settings *settings, struct error *error)
{
    struct fleet *fleet = memory_new(1, sizeof *fleet);
    if (fleet_plan_init(&fleet->plan, settings, error) &&
        fleet_plan_list_hosts(&fleet->plan, error) && check_descriptors(&fleet->plan, error)) {
        if (hub_open(&fleet->hub, &fleet->plan, error)) {
            announce(fleet);
            fleet->supervisor = supervisor_start(&fleet->plan, &fleet->hub, error);
        }
        if (fleet->supervisor) {
            describe_agents(fleet);
            return fleet;
        }
        hub_close(&fleet->hub);
    }
    fleet_plan_fini(&fleet->plan);
    free(fleet);
    return NULL;
}

static bool explain_refusal(const struct fleet *fleet, size_t failed, size_t left,
                            struct error *error)
{
    uint64_t wanted = fleet->plan.settings.min_agents;
    error_set(error, "%zu of the %zu hosts cannot take part", failed, failed + left);
    struct error summary = *error;
    if (fleet->has_final_members || left == 0)
        return false;
    if (wanted > 0)
        return error_set(error, "%s, which leaves fewer than --min-agents %s", summary.message,
                         text_count(wanted).text);
    return error_set(error, "%s; mend that, or start without them by --min-agents %zu",
                     summary.message, left);
}

// Appends the agents that have a cause to the list of absent hosts, and returns the combined
// length. `absent_count` is not changed.
static size_t list_bad_hosts(struct fleet *fleet, const char *const *causes)
{
    size_t count = fleet->absent_count;
    for (size_t i = 0; causes && i < fleet->size; i++)
        if (causes[i])
            fleet->absent[count++] =
                (struct absent_host){fleet->agents[i].name, arena_text(&fleet->arena, causes[i])};
    return count;
}

void fleet_log_bad_hosts(struct fleet *fleet, const char *const *causes)
{
    size_t logged = fleet->has_final_members ? fleet->absent_count : 0;
    start_failures_log(fleet->absent + logged, list_bad_hosts(fleet, causes) - logged, true);
}

bool fleet_leave_out(struct fleet *fleet, const char *const *causes, struct error *error)
{
    size_t count = list_bad_hosts(fleet, causes),
           left = fleet->size - (count - fleet->absent_count);
    size_t logged = fleet->has_final_members ? fleet->absent_count : 0;
    uint64_t wanted = fleet->plan.settings.min_agents;
    bool goes_on = count == logged || (!fleet->has_final_members && wanted > 0 && left >= wanted);
    start_failures_log(fleet->absent + logged, count - logged, !goes_on);
    if (!goes_on)
        return explain_refusal(fleet, count - logged, left, error);
    if (count > logged)
        log_info("Going on with %zu of the %zu hosts, as --min-agents allows", left, left + count);

    struct membership *membership = hub_lock(&fleet->hub);
    size_t kept = 0;
    for (size_t i = 0; count > logged && i < fleet->size; i++) {
        if (causes && causes[i])
            membership_lose(membership, fleet->agents[i].member, "the job goes on without it");
        else
            fleet->agents[kept++] = fleet->agents[i];
    }
    hub_unlock(&fleet->hub);
    fleet->size = left;
    fleet->absent_count = count;
    fleet->has_final_members = true;
    return true;
}

size_t fleet_absent_hosts(const struct fleet *fleet, const struct absent_host **hosts)
{
    *hosts = fleet->absent;
    return fleet->absent_count;
}

bool fleet_is_local(const struct fleet *fleet)
{
    return fleet->plan.origin == FLEET_LOCAL;
}

struct fleet *fleet_start(const struct fleet_settings *settings, struct error *error)
{
    struct fleet *fleet = start_agents(settings, error);
    if (!fleet || settings->watch_hosts.count == 0)
        return fleet;
    struct fleet_settings watchers = fleet_settings_of_watchers(settings, &fleet->arena);
    fleet->watchers = start_agents(&watchers, error);
    if (fleet->watchers && fleet->watchers->absent_count == 0)
        return fleet;
    if (fleet->watchers) {
        start_failures_log(fleet->watchers->absent, fleet->watchers->absent_count, true);
        error_set(error, "not every host has started");
    }
    error_wrap(error, "--watch-host");
    fleet_stop(fleet);
    return NULL;
}

struct fleet *fleet_watchers(const struct fleet *fleet)
{
    return fleet->watchers;
}

// This is also called on the password command's thread. So it uses only the membership, which the
// hub's lock protects.
static void send_password(void *context, const char *password, bool is_stale)
{
    struct fleet *fleet = context;
    Pb__SetPassword set = PB__SET_PASSWORD__INIT;
    set.password = (char *)password;
    set.is_stale = is_stale;
    struct membership *membership = hub_lock(&fleet->hub);
    for (size_t member = 0; member < membership->size; member++)
        membership_send(membership, member, COMMAND(SET_PASSWORD, set_password, &set));
    hub_unlock(&fleet->hub);
}

struct fleet *fleet_start_with_password(const struct fleet_settings *settings,
                                        const char *password_command, struct error *error)
{
    if (!password_command)
        return fleet_start(settings, error);
    struct password_command *command = password_command_new(password_command, error);
    struct fleet *fleet = command ? fleet_start(settings, error) : NULL;
    if (fleet && password_command_start(command, send_password, fleet, error)) {
        fleet->password_command = command;
        return fleet;
    }
    password_command_free(command);
    fleet_stop(fleet);
    return NULL;
}

void fleet_release(struct fleet *fleet)
{
    if (!fleet)
        return;
    fleet_release(fleet->watchers);
    membership_release(hub_lock(&fleet->hub));
    hub_unlock(&fleet->hub);
}

void fleet_stop(struct fleet *fleet)
{
    if (!fleet)
        return;
    fleet_stop(fleet->watchers);
    arena_clear(&fleet->arena);
    password_command_free(fleet->password_command);
    supervisor_stop(fleet->supervisor);
    hub_close(&fleet->hub);
    fleet_plan_fini(&fleet->plan);
    message_free(fleet->report);
    free(fleet->agents);
    free(fleet);
}

size_t fleet_size(const struct fleet *fleet)
{
    return fleet->size;
}

const struct fleet_agent *fleet_agent(const struct fleet *fleet, size_t agent)
{
    return &fleet->agents[agent];
}

struct clock_mapping fleet_clock(struct fleet *fleet, size_t agent)
{
    const struct membership *membership = hub_lock(&fleet->hub);
    struct clock_mapping mapping =
        clock_estimate_at(&membership->members[fleet->agents[agent].member].clock, clock_now_ns());
    hub_unlock(&fleet->hub);
    return mapping;
}

struct controller_pause fleet_take_pause(struct fleet *fleet)
{
    struct membership *membership = hub_lock(&fleet->hub);
    struct controller_pause pause = membership->longest_pause;
    membership->longest_pause = (struct controller_pause){0};
    hub_unlock(&fleet->hub);
    return pause;
}

void fleet_ask_less_often(struct fleet *fleet, int64_t from_ns, int64_t until_ns, int64_t pause_ns)
{
    if (fleet->password_command) // renewing a password needs prompt polling
        return;
    hub_lock(&fleet->hub)->quiet = (struct quiet_time){from_ns, until_ns, pause_ns};
    hub_unlock(&fleet->hub);
}

void fleet_send(struct fleet *fleet, size_t agent, const Pb__Command *command)
{
    membership_send(hub_lock(&fleet->hub), fleet->agents[agent].member, command);
    hub_unlock(&fleet->hub);
}

uint64_t fleet_send_task(struct fleet *fleet, size_t agent, Pb__Task *task)
{
    task->id = ++fleet->last_task_id;
    fleet_send(fleet, agent, COMMAND(TASK, task, task));
    return task->id;
}

void fleet_hurry_task(struct fleet *fleet, size_t agent, uint64_t task_id)
{
    Pb__HurryTask hurry = PB__HURRY_TASK__INIT;
    hurry.task_id = task_id;
    fleet_send(fleet, agent, COMMAND(HURRY_TASK, hurry_task, &hurry));
}

void fleet_dismiss(struct fleet *fleet, size_t agent, const char *cause)
{
    fleet->agents[agent].dismissed = true;
    membership_lose(hub_lock(&fleet->hub), fleet->agents[agent].member, cause);
    hub_unlock(&fleet->hub);
}

// Turns a membership event into a fleet event. It returns FLEET_TIMEOUT for a report that is
// dropped or is handled here, so that the caller keeps waiting.
static struct fleet_event translate(struct fleet *fleet, const struct membership_event *event)
{
    size_t agent = MIN(event->member, fleet->size - 1);
    while (agent > 0 && fleet->agents[agent].member > event->member)
        agent--;
    if (fleet->agents[agent].member != event->member) // that member was left out of the job
        return (struct fleet_event){.kind = FLEET_TIMEOUT};
    if (event->is_loss) {
        // A lost member never changes again, so it can be read without the lock.
        const struct member *lost = &fleet->hub.membership.members[event->member];
        fleet->agents[agent].lost = true;
        return (struct fleet_event){.kind = FLEET_AGENT_LOST,
                                    .agent = agent,
                                    .cause = lost->cause,
                                    .gave_up = lost->fatal_pause.length_ns > 0,
                                    .last_heard_ns = lost->last_heard_ns};
    }
    if (!fleet->agents[agent].dismissed)
        fleet->report = pb__report__unpack(NULL, event->report_bytes, event->report);
    if (fleet->report && fleet->report->kind_case == PB__REPORT__KIND_RENEW_PASSWORD) {
        password_command_request(fleet->password_command);
        return (struct fleet_event){.kind = FLEET_TIMEOUT};
    }
    if (fleet->report && fleet->report->kind_case != PB__REPORT__KIND__NOT_SET)
        return (struct fleet_event){.kind = FLEET_REPORT,
                                    .agent = agent,
                                    .report = fleet->report,
                                    .silent_from_ns = event->silent_from_ns,
                                    .silent_until_ns = event->silent_until_ns};
    fleet_dismiss(fleet, agent, "it sent a malformed report");
    return (struct fleet_event){.kind = FLEET_TIMEOUT};
}

struct fleet_event fleet_next(struct fleet *fleet, int64_t deadline_ns)
{
    for (;;) {
        message_free(fleet->report);
        fleet->report = NULL;
        if (!fleet->has_told_interrupt && interrupt_requested()) {
            fleet->has_told_interrupt = true;
            return (struct fleet_event){.kind = FLEET_INTERRUPTED};
        }
        struct membership_event *queued = membership_take_event(hub_lock(&fleet->hub));
        hub_unlock(&fleet->hub);
        if (queued) {
            struct fleet_event event = translate(fleet, queued);
            free(queued);
            if (event.kind != FLEET_TIMEOUT)
                return event;
        } else if (wait_readable(fleet->hub.event_fd,
                                 fleet->has_told_interrupt ? -1 : interrupt_fd(), deadline_ns)) {
            eventfd_read(fleet->hub.event_fd, &(eventfd_t){0});
        } else {
            return (struct fleet_event){.kind = FLEET_TIMEOUT};
        }
    }
}

size_t fleet_first_agent(const struct fleet *fleet)
{
    size_t agent = 0;
    while (agent < fleet->size && fleet->agents[agent].lost)
        agent++;
    return agent;
}

static bool call(struct fleet *fleet, const Pb__Database *database, Pb__Task *task,
                 Pb__TaskResult__KindCase result_kind, Pb__TaskResult **answer, struct error *error)
{
    size_t agent = fleet_first_agent(fleet);
    if (agent == fleet->size)
        return error_set(error, "every agent is lost");
    task->database = (Pb__Database *)database;
    task->timeout_ns = task->timeout_ns ? task->timeout_ns : CALL_TIMEOUT_NS;
    fleet_send_task(fleet, agent, task);

    const char *name = fleet->agents[agent].name;
    int64_t deadline_ns = clock_now_ns() + task->timeout_ns + FLEET_RESULT_GRACE_NS;
    for (;;) {
        struct fleet_event event = fleet_next(fleet, deadline_ns);
        if (event.kind == FLEET_INTERRUPTED)
            return error_set(error, "interrupted");
        if (event.kind == FLEET_TIMEOUT)
            return error_set(error, "agent %s did not finish a task within %s", name,
                             text_duration(task->timeout_ns).text);
        if (event.agent != agent)
            continue;
        if (event.kind == FLEET_AGENT_LOST)
            return error_set(error, "lost agent %s: %s", name, event.cause);
        const Pb__TaskResult *result = event.report->task_result;
        if (event.report->kind_case != PB__REPORT__KIND_TASK_RESULT || result->id != task->id)
            continue;
        if (result->error[0])
            return error_set(error, "%s", result->error);
        if (result->kind_case != result_kind)
            return error_set(
                error,
                "an agent answered with the wrong kind of result; use one version throughout");
        *answer = fleet->report->task_result;
        fleet->report->task_result = NULL;
        return true;
    }
}

Pb__TaskResult *fleet_call(struct fleet *fleet, const Pb__Database *database, Pb__Task *task,
                           Pb__TaskResult__KindCase result_kind, struct error *error)
{
    Pb__TaskResult *answer = NULL;
    return call(fleet, database, task, result_kind, &answer, error) ? answer : NULL;
}

Pb__ServerInfo *fleet_describe_server(struct fleet *fleet, const Pb__Database *database,
                                      uint32_t endpoint, struct error *error)
{
    Pb__Task *task =
        TASK(DESCRIBE_SERVER, describe_server, &(Pb__DescribeServer)PB__DESCRIBE_SERVER__INIT);
    task->endpoint = endpoint;
    task->timeout_ns = DESCRIBE_TIMEOUT_NS;
    Pb__TaskResult *result = fleet_call(fleet, database, task, PB__TASK_RESULT__KIND_SERVER, error);
    if (!result)
        return NULL;
    Pb__ServerInfo *server = result->server;
    result->server = NULL;
    message_free(result);
    return server;
}
