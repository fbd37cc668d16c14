#include "controller/fleet/supervisor.h"

#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/text.h"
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

void supervisor_stop(struct supervisor *supervisor)
{
    release(supervisor);
    pthread_join(supervisor->thread, NULL);
    sem_destroy(&supervisor->gathered);
    free(supervisor);
}

struct supervisor *supervisor_start(const struct fleet_plan *plan, struct hub *hub,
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
