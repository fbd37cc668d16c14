#include "controller/fleet/keeper.h"

#include "common/log.h"
#include "common/random.h"
#include "common/text.h"
#include "controller/fleet/launch.h"

#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#define TICK_NS (100 * NS_PER_MS)
#define PARTING_TICK_NS (5 * NS_PER_MS)
#define PROGRESS_PERIOD_NS (10 * NS_PER_S)
#define RELEASE_PATIENCE_NS (2 * NS_PER_S)
#define EXIT_PATIENCE_NS (10 * NS_PER_S)
#define SIGNAL_PATIENCE_NS NS_PER_S

enum {
    MAX_NAMES_SHOWN = 5,
    MAX_REFUSALS_SHOWN = 20,
};

struct keeper {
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
    size_t size;
};

static void fail_with_output(struct keeper *keeper, const char *summary, const char *output)
{
    struct text message = {0};
    text_add(&message, "%s%s", summary, *output ? ":" : "");
    for (const char *line = output; *line; line = strchr(line, '\n') + 1)
        text_add(&message, "\n    %.*s", (int)strcspn(line, "\n"), line);
    error_set(&keeper->failure, "%s", message.bytes);
    free(message.bytes);
    keeper->has_failed = true;
}

static void on_process_end(void *context, size_t host, const char *how, const char *output)
{
    struct keeper *keeper = context;
    struct membership *membership = hub_lock(keeper->hub);
    enum membership_phase phase = membership->phase;
    // An agent that dials us itself may outlive the connection of its launcher.
    if (keeper->plan->origin != FLEET_LAUNCHED || phase != MEMBERSHIP_WORKING)
        membership_lose(membership, host, how);
    hub_unlock(keeper->hub);
    if (phase != MEMBERSHIP_GATHERING)
        return;

    if (keeper->has_failed)
        log_error("%s", keeper->failure.message);
    char *summary = text_format("%s did not start: %s", keeper->plan->hosts.items[host].name, how);
    fail_with_output(keeper, summary, output);
    free(summary);
}

// A refused agent tries again and again, so each refusal is shown once.
static void show_refusal(struct keeper *keeper, const char *refusal)
{
    uint64_t hash = 0;
    for (const char *at = refusal; *at; at++)
        hash = random_mix(hash + (unsigned char)*at);
    for (size_t i = 0; i < keeper->shown_refusal_count; i++)
        if (keeper->shown_refusals[i] == hash)
            return;
    if (keeper->shown_refusal_count == MAX_REFUSALS_SHOWN)
        return;
    keeper->shown_refusals[keeper->shown_refusal_count++] = hash;
    log_warning("%s", refusal);
}

static struct census take_census(struct keeper *keeper)
{
    struct hub *hub = keeper->hub;
    eventfd_read(hub->phase_fd, &(eventfd_t){0});
    struct membership *membership = hub_lock(hub);
    int64_t now_ns = clock_now_ns();
    membership_expire(membership, now_ns);
    wire_server_await_peers(hub->server, membership_awaits_peers(membership, now_ns));
    struct census census = {membership->phase, membership_count(membership, MEMBER_PRESENT),
                            membership->size};
    char refusal[sizeof membership->last_refusal];
    memcpy(refusal, membership->last_refusal, sizeof refusal);
    hub_unlock(hub);
    if (*refusal)
        show_refusal(keeper, refusal);
    return census;
}

static bool step(struct keeper *keeper, int64_t tick_ns)
{
    return launch_step(keeper->launch, &(struct launch_watcher){on_process_end, keeper},
                       keeper->hub->phase_fd, clock_now_ns() + tick_ns);
}

// "2 of 5 agents have joined; missing: c, d, e". The caller frees it.
static char *describe_gathering(struct keeper *keeper, size_t *first_missing)
{
    const struct membership *membership = hub_lock(keeper->hub);
    struct text text = {0};
    text_add(&text, "%zu of %zu agents have joined", membership_count(membership, MEMBER_PRESENT),
             membership->size);
    // Agents that start by themselves have names only once they are here.
    enum member_state listed = membership->places_are_named ? MEMBER_AWAITED : MEMBER_PRESENT;
    size_t count = 0;
    for (size_t i = 0; i < membership->size; i++) {
        if (membership->members[i].state != listed || count++ >= MAX_NAMES_SHOWN)
            continue;
        if (count == 1)
            *first_missing = i;
        text_add(&text, "%s%s",
                 count > 1                  ? ", "
                 : listed == MEMBER_AWAITED ? "; missing: "
                                            : ": ",
                 membership->members[i].name);
    }
    if (count > MAX_NAMES_SHOWN)
        text_add(&text, " and %zu more", count - MAX_NAMES_SHOWN);
    hub_unlock(keeper->hub);
    return text.bytes;
}

static void report_gathering(struct keeper *keeper, bool gives_up)
{
    size_t first_missing = 0;
    char *state = describe_gathering(keeper, &first_missing);
    bool is_awaited = keeper->plan->origin == FLEET_AWAITED;
    if (gives_up) {
        char *summary =
            text_format("gave up after %s (--join-timeout): %s%s",
                        text_duration(keeper->plan->settings.join_timeout_ns).text, state,
                        is_awaited ? "; the output of a missing agent says what keeps it out" : "");
        fail_with_output(keeper, summary,
                         is_awaited ? "" : launch_output(keeper->launch, first_missing));
        free(summary);
    } else {
        log_info("%s", state);
    }
    free(state);
}

static void gather(struct keeper *keeper)
{
    int64_t progress_ns = clock_now_ns();
    int64_t next_report_ns = progress_ns + PROGRESS_PERIOD_NS;
    size_t most_present = 0;
    while (!keeper->has_failed) {
        bool has_progressed = step(keeper, TICK_NS);
        struct census census = take_census(keeper);
        int64_t now_ns = clock_now_ns();
        if (census.phase != MEMBERSHIP_GATHERING)
            return;
        if (has_progressed || census.present > most_present)
            progress_ns = now_ns;
        if (census.present > most_present)
            most_present = census.present;

        if (interrupt_requested() && !keeper->has_failed) {
            fail_with_output(keeper, "interrupted while waiting for the agents", "");
        } else if (now_ns - progress_ns >= keeper->plan->settings.join_timeout_ns) {
            report_gathering(keeper, true);
        } else if (now_ns >= next_report_ns) {
            report_gathering(keeper, false);
            next_report_ns = now_ns + PROGRESS_PERIOD_NS;
        }
    }
}

static void release(struct keeper *keeper)
{
    membership_release(hub_lock(keeper->hub));
    hub_unlock(keeper->hub);
}

static void await_exits(struct keeper *keeper, int64_t patience_ns)
{
    int64_t deadline_ns = clock_now_ns() + patience_ns;
    while (launch_running(keeper->launch) > 0 && clock_now_ns() < deadline_ns) {
        step(keeper, PARTING_TICK_NS);
        take_census(keeper);
    }
}

// Agents that heard of their release get time to close their connections. The others get a signal.
static void see_off(struct keeper *keeper)
{
    release(keeper);
    launch_hang_up(keeper->launch);
    int64_t deadline_ns = clock_now_ns() + RELEASE_PATIENCE_NS;
    while (take_census(keeper).present > 0 && clock_now_ns() < deadline_ns)
        step(keeper, PARTING_TICK_NS);

    size_t hosts = keeper->plan->hosts.count;
    const struct membership *membership = hub_lock(keeper->hub);
    for (size_t i = 0; i < hosts; i++) {
        if (membership->members[i].state == MEMBER_RELEASED)
            continue;
        launch_signal(keeper->launch, i, SIGTERM);
        launch_signal(keeper->launch, i, SIGCONT);
    }
    bool all_released = membership_count(membership, MEMBER_RELEASED) == hosts;
    hub_unlock(keeper->hub);
    await_exits(keeper, all_released ? EXIT_PATIENCE_NS : 2 * SIGNAL_PATIENCE_NS);
    for (size_t i = 0; i < hosts; i++)
        launch_signal(keeper->launch, i, SIGTERM);
    await_exits(keeper, SIGNAL_PATIENCE_NS);
}

static void *keep(void *context)
{
    struct keeper *keeper = context;
    gather(keeper);
    if (!keeper->has_failed)
        launch_mark_joined(keeper->launch);
    sem_post(&keeper->gathered);
    while (!keeper->has_failed && take_census(keeper).phase == MEMBERSHIP_WORKING)
        step(keeper, TICK_NS);
    see_off(keeper);
    launch_free(keeper->launch);
    return NULL;
}

struct keeper *keeper_start(const struct fleet_plan *plan, struct hub *hub, struct error *error)
{
    struct launch *launch =
        launch_new(plan, wire_server_address(hub->server), hub->agent_credentials, error);
    if (!launch)
        return NULL;
    struct keeper *keeper = memory_new(1, sizeof *keeper);
    *keeper = (struct keeper){.plan = plan, .hub = hub, .launch = launch};
    sem_init(&keeper->gathered, 0, 0);
    int status = pthread_create(&keeper->thread, NULL, keep, keeper);
    if (status != 0) {
        error_set(error, "cannot start a thread: %s", strerror(status));
        launch_free(launch);
        free(keeper);
        return NULL;
    }
    while (sem_wait(&keeper->gathered) != 0) {
    }
    if (!keeper->has_failed)
        return keeper;
    *error = keeper->failure;
    keeper_stop(keeper);
    return NULL;
}

void keeper_stop(struct keeper *keeper)
{
    release(keeper);
    pthread_join(keeper->thread, NULL);
    sem_destroy(&keeper->gathered);
    free(keeper);
}
