#include "controller/launch/launch.h"

#include "common/base/clock.h"
#include "controller/launch/target.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#define FULL_REAP_PERIOD_NS NS_PER_S
#define ENDING_POLL_NS (2 * NS_PER_MS)
#define SPARE_LOGIN_POLL_NS (10 * NS_PER_MS)

enum {
    // By default, sshd starts to drop logins when more than this many are in progress
    // (MaxStartups), and all of ours may pass through one jump host.
    MAX_CONNECTING = 10,
};

struct launch {
    struct launch_shared shared;
    size_t count;
    struct target *targets;
    struct spare_tunnels *spares; // one for each target
    struct pollfd *fds; // the descriptors of each target, followed by one that wakes the thread
    size_t started;     // every target before this index has been started or dropped
    int64_t next_full_reap_ns;
};

struct launch *launch_new(const struct fleet_plan *plan, const struct wire_address *listening,
                          const struct credentials *credentials, struct error *error)
{
    struct launch *launch = memory_new(1, sizeof *launch);
    struct launch_shared *shared = &launch->shared;
    shared->plan = plan;
    shared->listening = *listening;
    shared->credentials = credentials ? credentials_format(credentials, ROLE_AGENT) : NULL;
    launch->count = plan->hosts.count;
    launch->targets = memory_new(launch->count + 1, sizeof(struct target));
    launch->spares = memory_new(launch->count + 1, sizeof(struct spare_tunnels));
    launch->fds = memory_new(launch->count * CHILD_POLL_FDS + 1, sizeof(struct pollfd));
    for (size_t i = 0; i < launch->count; i++)
        launch->targets[i] = (struct target){
            .shared = shared, .host = &plan->hosts.items[i], .spares = &launch->spares[i]};
    if (launch->count == 0 || plan->settings.agent_path)
        return launch;

    shared->local_agent = bundle_find_agent(error);
    if (shared->local_agent && (plan->origin == FLEET_LOCAL ||
                                bundle_collect(&shared->bundle, shared->local_agent, error)))
        return launch;
    launch_free(launch);
    return NULL;
}

static void free_what_starting_needs(struct launch *launch)
{
    for (size_t i = 0; i < launch->started; i++) {
        struct target *target = &launch->targets[i];
        child_feed(&target->child, NULL, 0);
        free(target->script);
        target->script = NULL;
    }
    bundle_fini(&launch->shared.bundle);
    free(launch->shared.archive.message.bytes);
    launch->shared.archive = (struct archive){0};
}

void launch_free(struct launch *launch)
{
    for (size_t i = 0; i < launch->started; i++)
        target_stop(&launch->targets[i]);
    free_what_starting_needs(launch);
    free(launch->shared.local_agent);
    free(launch->shared.credentials);
    free(launch->targets);
    free(launch->spares);
    free(launch->fds);
    free(launch);
}

// Starts the next host, unless too many logins are in progress. Returns true if it did, in which
// case another may be able to start at once.
static bool start_next(struct launch *launch)
{
    size_t connecting = 0;
    for (size_t i = 0; i < launch->started; i++)
        connecting += launch->targets[i].stage == LAUNCH_LOGGING_IN && !launch->targets[i].is_slow;
    if (launch->shared.has_hung_up || launch->started == launch->count ||
        connecting >= MAX_CONNECTING)
        return false;
    struct target *target = &launch->targets[launch->started++];
    if (target->stage == LAUNCH_UNTRIED)
        target_start(target, &target->ending);
    return true;
}

static void await_pipes(struct launch *launch, int wake_fd, int64_t wait_ns)
{
    for (size_t i = 0; i < launch->started; i++) {
        const struct child *child = &launch->targets[i].child;
        child_poll_fds(child, &launch->fds[i * CHILD_POLL_FDS]);
        if (child->pid && child->output_fd < 0)
            wait_ns = MIN(wait_ns, ENDING_POLL_NS);
    }
    size_t target_fds = launch->started * CHILD_POLL_FDS;
    launch->fds[target_fds] = (struct pollfd){.fd = wake_fd, .events = POLLIN};
    struct timespec wait = clock_timespec(MAX(wait_ns, 0));
    ppoll(launch->fds, target_fds + 1, &wait, NULL);
}

bool launch_step(struct launch *launch, const struct launch_watcher *watcher, int wake_fd,
                 int64_t deadline_ns)
{
    struct launch_shared *shared = &launch->shared;
    shared->has_progressed = false;
    int64_t wait_ns = start_next(launch) ? 0 : deadline_ns - clock_now_ns();
    if (!shared->has_hung_up && spare_tunnels_log_in(launch->spares, launch->started))
        wait_ns = MIN(wait_ns, SPARE_LOGIN_POLL_NS);
    await_pipes(launch, wake_fd, wait_ns);

    // A child's output usually closes when it exits, which tells us to reap it. But a process that
    // it left behind can keep the pipe open, so all children are also checked periodically.
    int64_t now_ns = clock_now_ns();
    bool reaps_all = now_ns >= launch->next_full_reap_ns || shared->has_hung_up;
    if (reaps_all)
        launch->next_full_reap_ns = now_ns + FULL_REAP_PERIOD_NS;
    for (size_t i = 0; i < launch->started; i++) {
        struct target *target = &launch->targets[i];
        const struct pollfd *fds = &launch->fds[i * CHILD_POLL_FDS];
        if (fds[0].revents || fds[1].revents)
            target_pump(target);
        if (reaps_all || target->child.output_fd < 0)
            target_reap(target);
        target_watch(target);
        if (*target->ending.message)
            watcher->on_end(watcher->context, i, target->ending.message, target->output);
        *target->ending.message = '\0';
    }
    return shared->has_progressed;
}

enum launch_stage launch_host_stage(const struct launch *launch, size_t host)
{
    return launch->targets[host].stage;
}

struct short_text launch_describe_upload(const struct launch *launch, size_t host)
{
    return target_describe_upload(&launch->targets[host]);
}

int64_t launch_dial_timeout_ns(const struct launch *launch)
{
    return target_dial_timeout_ns(&launch->shared.plan->settings);
}

void launch_drop(struct launch *launch, size_t host)
{
    target_stop(&launch->targets[host]);
}

void launch_note_link(struct launch *launch, size_t host, bool is_down, int64_t left_ns)
{
    launch->spares[host].link_is_down = is_down;
    launch->spares[host].left_ns = left_ns;
}

void launch_forget_link(struct launch *launch, size_t host)
{
    spare_tunnels_give_up(&launch->spares[host]);
}

const char *launch_output(const struct launch *launch, size_t host)
{
    return launch->targets[host].output;
}

void launch_mark_joined(struct launch *launch)
{
    launch->shared.has_joined = true;
    free_what_starting_needs(launch);
}

void launch_hang_up(struct launch *launch)
{
    launch->shared.has_hung_up = true;
    for (size_t i = 0; i < launch->started; i++)
        child_close_input(&launch->targets[i].child);
}

void launch_ring(struct launch *launch, size_t host)
{
    struct child *child = &launch->targets[host].child;
    if (child->pid)
        child_ring(child);
}

void launch_signal(struct launch *launch, size_t host, int signal_number)
{
    pid_t pid = launch->targets[host].child.pid;
    if (pid)
        kill(-pid, signal_number);
}

size_t launch_running(const struct launch *launch)
{
    size_t running = 0;
    for (size_t i = 0; i < launch->started; i++)
        running += launch->targets[i].child.pid != 0;
    return running;
}
