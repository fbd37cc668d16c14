#include "controller/fleet/supervisor.h"

#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "controller/fleet/gathering.h"

#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#define POLL_NS (100 * NS_PER_MS)
#define EXIT_POLL_NS (5 * NS_PER_MS)
#define RELEASE_PATIENCE_NS (2 * NS_PER_S)
#define EXIT_PATIENCE_NS (10 * NS_PER_S)
#define SIGNAL_PATIENCE_NS NS_PER_S

enum {
    MAX_REFUSALS_SHOWN = 20,
};

struct supervisor {
    const struct fleet_plan *plan;
    struct hub *hub;
    struct launch *launch;
    struct gathering *gathering;
    int64_t *down_since_ns; // for each member, since when we have reported its link as down, or 0
    pthread_t thread;
    sem_t gathered;
    bool has_failed;
    struct error failure;
    uint64_t shown_refusals[MAX_REFUSALS_SHOWN]; // hashes of the refusals that have been logged
    size_t shown_refusal_count;
};

// What the thread needs to know after each step.
struct census {
    enum membership_phase phase;
    size_t present;
};

static void on_process_end(void *context, size_t host, const char *how, const char *output)
{
    struct supervisor *supervisor = context;
    gathering_take_end(supervisor->gathering, host, how, output);
    // An agent that connects to us directly may keep running after its launcher has ended, so
    // during the job that does not count as losing it.
    struct membership *membership = hub_lock(supervisor->hub);
    if (supervisor->plan->origin != FLEET_LAUNCHED || membership->phase != MEMBERSHIP_WORKING)
        membership_lose(membership, host, how);
    hub_unlock(supervisor->hub);
}

// Logs why an agent was refused. A refused agent keeps retrying, so each distinct message is logged
// only once.
static void show_refusal(struct supervisor *supervisor, const char *refusal)
{
    uint64_t hash = random_hash_bytes(0, refusal, strlen(refusal));
    for (size_t i = 0; i < supervisor->shown_refusal_count; i++)
        if (supervisor->shown_refusals[i] == hash)
            return;
    if (supervisor->shown_refusal_count == MAX_REFUSALS_SHOWN)
        return;
    supervisor->shown_refusals[supervisor->shown_refusal_count++] = hash;
    log_warning("%s", refusal);
}

static void ring_members(struct supervisor *supervisor, struct membership *membership)
{
    for (size_t i = 0; membership->has_members_to_ring && i < membership->size; i++)
        if (membership_take_ring(membership, i))
            launch_ring(supervisor->launch, i);
    membership->has_members_to_ring = false;
}

static struct census take_census(struct supervisor *supervisor)
{
    struct hub *hub = supervisor->hub;
    eventfd_read(hub->phase_fd, &(eventfd_t){0});
    struct membership *membership = hub_lock(hub);
    int64_t now_ns = clock_now_ns();
    membership_note_running(membership, now_ns);
    membership_expire(membership, now_ns);
    ring_members(supervisor, membership);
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

static bool gather(struct supervisor *supervisor)
{
    for (;;) {
        bool has_progressed = step(supervisor, POLL_NS);
        if (take_census(supervisor).phase != MEMBERSHIP_GATHERING)
            return true;
        if (!gathering_review(supervisor->gathering, has_progressed, &supervisor->failure))
            return false;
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

// Tells the agents that the job is over. Those that confirm get time to close their connections,
// and the others are sent a signal.
static void release_agents(struct supervisor *supervisor)
{
    release(supervisor);
    launch_hang_up(supervisor->launch);
    int64_t deadline_ns = clock_now_ns() + RELEASE_PATIENCE_NS;
    while (take_census(supervisor).present > 0 && clock_now_ns() < deadline_ns)
        step(supervisor, EXIT_POLL_NS);

    size_t hosts = supervisor->plan->hosts.count;
    const struct membership *membership = hub_lock(supervisor->hub);
    bool all_released = true;
    for (size_t i = 0; i < hosts; i++) {
        if (membership->members[i].state == MEMBER_RELEASED || membership->members[i].was_left_out)
            continue;
        all_released = false;
        launch_signal(supervisor->launch, i, SIGTERM);
        launch_signal(supervisor->launch, i, SIGCONT);
    }
    hub_unlock(supervisor->hub);
    await_exits(supervisor, all_released ? EXIT_PATIENCE_NS : 2 * SIGNAL_PATIENCE_NS);
    for (size_t i = 0; i < hosts; i++)
        launch_signal(supervisor->launch, i, SIGTERM);
    await_exits(supervisor, SIGNAL_PATIENCE_NS);
}

// Logs when a member's link goes down and when it comes back, and tells the launch, which replaces
// broken tunnels. It releases the hub's lock before logging or ending a process, because requests
// cannot be answered while that is held.
static void watch_link(struct supervisor *supervisor, size_t index)
{
    const struct membership *membership = hub_lock(supervisor->hub);
    const struct member *member = &membership->members[index];
    int64_t now_ns = clock_now_ns();
    bool is_present = member->state == MEMBER_PRESENT;
    bool is_down = membership_link_is_down(membership, index, now_ns);
    int64_t heard_ns = member->last_heard_ns;
    int64_t patience_ns = membership_patience_ns(membership);
    hub_unlock(supervisor->hub);

    int64_t *down_since_ns = &supervisor->down_since_ns[index];
    if (is_down && !*down_since_ns) {
        *down_since_ns = heard_ns;
        log_warning("the link to %s is down; its agent is lost after %s of silence", member->name,
                    text_duration(patience_ns).text);
    } else if (is_present && *down_since_ns && heard_ns > *down_since_ns) {
        log_info("the link to %s is back after %.1f s", member->name,
                 clock_seconds(heard_ns - *down_since_ns));
        *down_since_ns = 0;
    }
    if (supervisor->plan->origin != FLEET_TUNNELED)
        return;
    if (is_present)
        launch_note_link(supervisor->launch, index, is_down, heard_ns + patience_ns - now_ns);
    else
        launch_forget_link(supervisor->launch, index);
}

static void *supervise(void *context)
{
    struct supervisor *supervisor = context;
    const struct membership *membership = &supervisor->hub->membership;
    bool crosses_network = membership->recovery_ns > 0;
    supervisor->has_failed = !gather(supervisor);
    if (!supervisor->has_failed)
        launch_mark_joined(supervisor->launch);
    sem_post(&supervisor->gathered);
    while (!supervisor->has_failed && take_census(supervisor).phase == MEMBERSHIP_WORKING) {
        for (size_t i = 0; crosses_network && i < membership->size; i++)
            watch_link(supervisor, i);
        step(supervisor, POLL_NS);
    }
    release_agents(supervisor);
    launch_free(supervisor->launch);
    return NULL;
}

const char *supervisor_start_failure(const struct supervisor *supervisor, size_t member)
{
    return gathering_failure(supervisor->gathering, member);
}

static void free_supervisor(struct supervisor *supervisor)
{
    sem_destroy(&supervisor->gathered);
    gathering_free(supervisor->gathering);
    free(supervisor->down_since_ns);
    free(supervisor);
}

void supervisor_stop(struct supervisor *supervisor)
{
    release(supervisor);
    pthread_join(supervisor->thread, NULL);
    free_supervisor(supervisor);
}

struct supervisor *supervisor_start(const struct fleet_plan *plan, struct hub *hub,
                                    struct error *error)
{
    struct launch *launch =
        launch_new(plan, wire_server_address(hub->server), hub->agent_credentials, error);
    if (!launch)
        return NULL;
    struct supervisor *supervisor = memory_new(1, sizeof *supervisor);
    *supervisor = (struct supervisor){
        .plan = plan,
        .hub = hub,
        .launch = launch,
        .gathering = gathering_new(plan, hub, launch),
        .down_since_ns = memory_new(hub->membership.size, sizeof(int64_t)),
    };
    sem_init(&supervisor->gathered, 0, 0);
    int status = pthread_create(&supervisor->thread, NULL, supervise, supervisor);
    if (status != 0) {
        error_set(error, "cannot start a thread: %s", strerror(status));
        launch_free(launch);
        free_supervisor(supervisor);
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
