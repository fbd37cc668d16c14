#include "controller/fleet/fleet.h"

#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/wire/descriptors.h"
#include "controller/fleet/hub.h"
#include "controller/fleet/password_command.h"
#include "controller/launch/launch.h"

#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#define POLL_NS (100 * NS_PER_MS)
#define EXIT_POLL_NS (5 * NS_PER_MS)
#define PROGRESS_PERIOD_NS (10 * NS_PER_S)
#define LAUNCH_PROGRESS_PERIOD_NS (3 * NS_PER_S)
#define RELEASE_PATIENCE_NS (2 * NS_PER_S)
#define EXIT_PATIENCE_NS (10 * NS_PER_S)
#define SIGNAL_PATIENCE_NS NS_PER_S

enum {
    MAX_NAMES_SHOWN = 5,
    MAX_REFUSALS_SHOWN = 20,
};

// The fleet's own thread. It gathers the agents, notices those that fall silent or whose process
// ends, and releases them.
struct supervisor {
    const struct fleet_plan *plan;
    struct hub *hub;
    struct launch *launch;
    pthread_t thread;
    sem_t gathered;
    bool has_failed;
    struct error failure;
    uint64_t shown_refusals[MAX_REFUSALS_SHOWN]; // their hashes
    size_t shown_refusal_count;
};

// What the thread needs to know after each step.
struct census {
    enum membership_phase phase;
    size_t present;
};

static void fail_with_output(struct supervisor *supervisor, const char *summary, const char *output)
{
    struct text message = {0};
    text_add(&message, "%s%s", summary, *output ? ":" : "");
    for (const char *line = output; *line; line = strchr(line, '\n') + 1)
        text_add(&message, "\n    %.*s", (int)strcspn(line, "\n"), line);
    error_set(&supervisor->failure, "%s", message.bytes);
    free(message.bytes);
    supervisor->has_failed = true;
}

static void on_process_end(void *context, size_t host, const char *how, const char *output)
{
    struct supervisor *supervisor = context;
    struct membership *membership = hub_lock(supervisor->hub);
    enum membership_phase phase = membership->phase;
    // An agent that dials us itself may outlive the connection of its launcher.
    if (supervisor->plan->origin != FLEET_LAUNCHED || phase != MEMBERSHIP_WORKING)
        membership_lose(membership, host, how);
    hub_unlock(supervisor->hub);
    if (phase != MEMBERSHIP_GATHERING)
        return;

    if (supervisor->has_failed)
        log_error("%s", supervisor->failure.message);
    char *summary =
        text_format("%s did not start: %s", supervisor->plan->hosts.items[host].name, how);
    fail_with_output(supervisor, summary, output);
    free(summary);
}

// A refused agent tries again and again, so each refusal is shown once.
static void show_refusal(struct supervisor *supervisor, const char *refusal)
{
    uint64_t hash = 0;
    for (const char *at = refusal; *at; at++)
        hash = random_mix(hash + (unsigned char)*at);
    for (size_t i = 0; i < supervisor->shown_refusal_count; i++)
        if (supervisor->shown_refusals[i] == hash)
            return;
    if (supervisor->shown_refusal_count == MAX_REFUSALS_SHOWN)
        return;
    supervisor->shown_refusals[supervisor->shown_refusal_count++] = hash;
    log_warning("%s", refusal);
}

static struct census take_census(struct supervisor *supervisor)
{
    struct hub *hub = supervisor->hub;
    eventfd_read(hub->phase_fd, &(eventfd_t){0});
    struct membership *membership = hub_lock(hub);
    int64_t now_ns = clock_now_ns();
    membership_note_running(membership, now_ns);
    membership_expire(membership, now_ns);
    wire_server_await_peers(hub->server, membership_awaits_peers(membership, now_ns));
    struct census census = {membership->phase, membership_count(membership, MEMBER_PRESENT)};
    char refusal[sizeof membership->last_refusal];
    memcpy(refusal, membership->last_refusal, sizeof refusal);
    hub_unlock(hub);
    if (*refusal)
        show_refusal(supervisor, refusal);
    return census;
}

static bool step(struct supervisor *supervisor, int64_t wait_ns)
{
    return launch_step(supervisor->launch, &(struct launch_watcher){on_process_end, supervisor},
                       supervisor->hub->phase_fd, clock_now_ns() + wait_ns);
}

// Agents that start by themselves have names only once they are here, so those are listed instead.
static void list_agents(struct text *text, const struct supervisor *supervisor,
                        enum launch_stage stage, const char *heading)
{
    const struct membership *membership = &supervisor->hub->membership;
    size_t count = 0;
    for (size_t i = 0; i < membership->size; i++) {
        bool is_listed = membership->members[i].state == MEMBER_PRESENT;
        if (membership->places_are_named)
            is_listed = !is_listed && launch_host_stage(supervisor->launch, i) == stage;
        if (is_listed && count++ < MAX_NAMES_SHOWN)
            text_add(text, "%s%s", count > 1 ? ", " : heading, membership->members[i].name);
    }
    if (count > MAX_NAMES_SHOWN)
        text_add(text, " and %zu more", count - MAX_NAMES_SHOWN);
}

// "2 of 5 agents have joined; logging in: c, d; not yet tried: e". The caller frees it.
static char *describe_gathering(struct supervisor *supervisor, size_t *first_missing)
{
    const struct membership *membership = hub_lock(supervisor->hub);
    struct text text = {0};
    text_add(&text, "%zu of %zu agents have joined", membership_count(membership, MEMBER_PRESENT),
             membership->size);
    list_agents(&text, supervisor, LAUNCH_STARTED,
                membership->places_are_named ? "; missing: " : ": ");
    if (membership->places_are_named) {
        list_agents(&text, supervisor, LAUNCH_PREPARING, "; getting the agent: ");
        list_agents(&text, supervisor, LAUNCH_LOGGING_IN, "; logging in: ");
        list_agents(&text, supervisor, LAUNCH_UNTRIED, "; not yet tried: ");
    }
    for (size_t i = membership->size; i-- > 0;)
        if (membership->members[i].state == MEMBER_AWAITED)
            *first_missing = i;
    hub_unlock(supervisor->hub);
    return text.bytes;
}

static void report_gathering(struct supervisor *supervisor, bool gives_up)
{
    size_t first_missing = 0;
    char *state = describe_gathering(supervisor, &first_missing);
    bool is_awaited = supervisor->plan->origin == FLEET_AWAITED;
    if (gives_up) {
        char *summary =
            text_format("gave up after %s (--join-timeout): %s%s",
                        text_duration(supervisor->plan->settings.join_timeout_ns).text, state,
                        is_awaited ? "; the output of a missing agent says what keeps it out" : "");
        fail_with_output(supervisor, summary,
                         is_awaited ? "" : launch_output(supervisor->launch, first_missing));
        free(summary);
    } else {
        log_info("%s", state);
    }
    free(state);
}

static void gather(struct supervisor *supervisor)
{
    int64_t progress_ns = clock_now_ns();
    enum fleet_origin origin = supervisor->plan->origin;
    int64_t period_ns = origin == FLEET_AWAITED || origin == FLEET_LOCAL
                            ? PROGRESS_PERIOD_NS
                            : LAUNCH_PROGRESS_PERIOD_NS;
    int64_t next_report_ns = progress_ns + period_ns;
    size_t most_present = 0;
    while (!supervisor->has_failed) {
        bool has_progressed = step(supervisor, POLL_NS);
        struct census census = take_census(supervisor);
        int64_t now_ns = clock_now_ns();
        if (census.phase != MEMBERSHIP_GATHERING)
            return;
        if (has_progressed || census.present > most_present)
            progress_ns = now_ns;
        most_present = MAX(most_present, census.present);

        if (interrupt_requested() && !supervisor->has_failed) {
            fail_with_output(supervisor, "interrupted while waiting for the agents", "");
        } else if (now_ns - progress_ns >= supervisor->plan->settings.join_timeout_ns) {
            report_gathering(supervisor, true);
        } else if (now_ns >= next_report_ns) {
            report_gathering(supervisor, false);
            next_report_ns = now_ns + period_ns;
        }
    }
}

static void release(struct supervisor *supervisor)
{
    membership_release(hub_lock(supervisor->hub));
    hub_unlock(supervisor->hub);
}

static void await_exits(struct supervisor *supervisor, int64_t patience_ns)
{
    int64_t deadline_ns = clock_now_ns() + patience_ns;
    while (launch_running(supervisor->launch) > 0 && clock_now_ns() < deadline_ns) {
        step(supervisor, EXIT_POLL_NS);
        take_census(supervisor);
    }
}

// Agents that heard of their release get time to close their connections. The others get a signal.
static void release_agents(struct supervisor *supervisor)
{
    release(supervisor);
    launch_hang_up(supervisor->launch);
    int64_t deadline_ns = clock_now_ns() + RELEASE_PATIENCE_NS;
    while (take_census(supervisor).present > 0 && clock_now_ns() < deadline_ns)
        step(supervisor, EXIT_POLL_NS);

    size_t hosts = supervisor->plan->hosts.count;
    const struct membership *membership = hub_lock(supervisor->hub);
    for (size_t i = 0; i < hosts; i++) {
        if (membership->members[i].state == MEMBER_RELEASED)
            continue;
        launch_signal(supervisor->launch, i, SIGTERM);
        launch_signal(supervisor->launch, i, SIGCONT);
    }
    bool all_released = membership_count(membership, MEMBER_RELEASED) == hosts;
    hub_unlock(supervisor->hub);
    await_exits(supervisor, all_released ? EXIT_PATIENCE_NS : 2 * SIGNAL_PATIENCE_NS);
    for (size_t i = 0; i < hosts; i++)
        launch_signal(supervisor->launch, i, SIGTERM);
    await_exits(supervisor, SIGNAL_PATIENCE_NS);
}

// Starts no process while it holds the lock, which the link needs.
static void mend_tunnels(struct supervisor *supervisor)
{
    for (size_t i = 0; i < supervisor->plan->hosts.count; i++) {
        const struct membership *membership = hub_lock(supervisor->hub);
        bool is_present = membership->members[i].state == MEMBER_PRESENT;
        int64_t silence_ns = clock_now_ns() - membership->members[i].last_heard_ns;
        int64_t left_ns = membership_patience_ns(membership) - silence_ns;
        hub_unlock(supervisor->hub);
        if (is_present)
            launch_mend_tunnel(supervisor->launch, i, silence_ns, left_ns);
    }
}

static void *supervise(void *context)
{
    struct supervisor *supervisor = context;
    gather(supervisor);
    if (!supervisor->has_failed)
        launch_mark_joined(supervisor->launch);
    sem_post(&supervisor->gathered);
    while (!supervisor->has_failed && take_census(supervisor).phase == MEMBERSHIP_WORKING) {
        if (supervisor->plan->origin == FLEET_TUNNELED)
            mend_tunnels(supervisor);
        step(supervisor, POLL_NS);
    }
    release_agents(supervisor);
    launch_free(supervisor->launch);
    return NULL;
}

// Releases the agents and ends those that it started.
static void supervisor_stop(struct supervisor *supervisor)
{
    release(supervisor);
    pthread_join(supervisor->thread, NULL);
    sem_destroy(&supervisor->gathered);
    free(supervisor);
}

// Returns once every agent has joined. On failure or Ctrl-C, nothing is left running. The plan and
// the hub must outlive the supervisor.
static struct supervisor *supervisor_start(const struct fleet_plan *plan, struct hub *hub,
                                           struct error *error)
{
    struct launch *launch =
        launch_new(plan, wire_server_address(hub->server), hub->agent_credentials, error);
    if (!launch)
        return NULL;
    struct supervisor *supervisor = memory_new(1, sizeof *supervisor);
    *supervisor = (struct supervisor){.plan = plan, .hub = hub, .launch = launch};
    sem_init(&supervisor->gathered, 0, 0);
    int status = pthread_create(&supervisor->thread, NULL, supervise, supervisor);
    if (status != 0) {
        error_set(error, "cannot start a thread: %s", strerror(status));
        launch_free(launch);
        free(supervisor);
        return NULL;
    }
    while (sem_wait(&supervisor->gathered) != 0) {
    }
    if (!supervisor->has_failed)
        return supervisor;
    *error = supervisor->failure;
    supervisor_stop(supervisor);
    return NULL;
}

// An agent reports a task's own timeout, with its cause; we wait this much longer for that.
#define RESULT_GRACE_NS (5 * NS_PER_S)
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
    struct fleet_agent *agents;
    size_t size;
    uint64_t last_task_id;
    bool has_told_interrupt;
    Pb__Report *report; // of the last event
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

// The texts of the members no longer change once the job has begun.
static void describe_agents(struct fleet *fleet)
{
    const struct fleet_plan *plan = &fleet->plan;
    const struct membership *membership = hub_lock(&fleet->hub);
    fleet->size = membership->size;
    fleet->agents = memory_new(fleet->size, sizeof *fleet->agents);
    for (size_t i = 0; i < fleet->size; i++) {
        const struct member *member = &membership->members[i];
        uint32_t sharers = plan->origin == FLEET_LOCAL ? (uint32_t)fleet->size : 1;
        uint32_t cores = MAX(member->cores / sharers, 1);
        uint32_t threads =
            plan->settings.threads ? (uint32_t)plan->settings.threads : member->threads;
        uint32_t loops = threads ? threads : cores;
        uint32_t weight = plan->hosts.count ? plan->hosts.items[i].weight : 0;
        fleet->agents[i] = (struct fleet_agent){
            .name = member->name,
            .host = member->host,
            .version = member->version,
            .cores = cores,
            .threads = threads,
            .weight = weight ? weight : loops,
            .descriptor_limit = member->descriptor_limit,
        };
    }
    hub_unlock(&fleet->hub);
}

struct fleet *fleet_start(const struct fleet_settings *settings, struct error *error)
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

// Also on the command's thread: the fleet's size is fixed, and sending takes the hub's lock.
static void send_password(void *context, const char *password, bool is_stale)
{
    struct fleet *fleet = context;
    Pb__SetPassword set = PB__SET_PASSWORD__INIT;
    set.password = (char *)password;
    set.is_stale = is_stale;
    for (size_t agent = 0; agent < fleet->size; agent++)
        fleet_send(fleet, agent, COMMAND(SET_PASSWORD, set_password, &set));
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

void fleet_stop(struct fleet *fleet)
{
    if (!fleet)
        return;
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
        clock_estimate_at(&membership->members[agent].clock, clock_now_ns());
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

void fleet_send(struct fleet *fleet, size_t agent, const Pb__Command *command)
{
    membership_send(hub_lock(&fleet->hub), agent, command);
    hub_unlock(&fleet->hub);
}

uint64_t fleet_send_task(struct fleet *fleet, size_t agent, Pb__Task *task)
{
    task->id = ++fleet->last_task_id;
    fleet_send(fleet, agent, COMMAND(TASK, task, task));
    return task->id;
}

void fleet_dismiss(struct fleet *fleet, size_t agent, const char *cause)
{
    fleet->agents[agent].dismissed = true;
    membership_lose(hub_lock(&fleet->hub), agent, cause);
    hub_unlock(&fleet->hub);
}

// Gives FLEET_TIMEOUT for a report that is dropped or dealt with here.
static struct fleet_event translate(struct fleet *fleet, const struct membership_event *event)
{
    size_t agent = event->member;
    if (event->is_loss) {
        const struct member *lost = &fleet->hub.membership.members[agent]; // never changes again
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
        return (struct fleet_event){.kind = FLEET_REPORT, .agent = agent, .report = fleet->report};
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
    int64_t deadline_ns = clock_now_ns() + task->timeout_ns + RESULT_GRACE_NS;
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
        *answer = message_clone(&result->base);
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
    Pb__ServerInfo *server = result ? message_clone(&result->server->base) : NULL;
    message_free(result);
    return server;
}
