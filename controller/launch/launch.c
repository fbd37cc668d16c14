#include "controller/launch/launch.h"

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/wire/tunnel.h"
#include "controller/launch/spare_tunnels.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHORTEST_DIAL_TIMEOUT_NS (20 * NS_PER_S)
#define FULL_REAP_PERIOD_NS NS_PER_S
#define SLOW_LOGIN_NS (5 * NS_PER_S)
#define SSH_LOGIN_PATIENCE_NS (30 * NS_PER_S)
#define STALLED_TUNNEL_NS (1500 * NS_PER_MS)
#define SPARE_TUNNEL_PERIOD_NS (750 * NS_PER_MS)
#define TUNNEL_REFUSED "remote port forwarding failed"
#define LOGIN_DENIED "Permission denied ("

enum {
    // sshd drops logins beyond this many at once, and all of ours may cross one jump host.
    MAX_CONNECTING = 10,
    MAX_TUNNEL_ATTEMPTS = 3,
    // Below the range from which Linux numbers outgoing connections, and below Kubernetes' ports.
    LOWEST_TUNNEL_PORT = 15000,
    TUNNEL_PORTS = 15000 - SPARE_TUNNEL_PORTS,
    SSH_FAILURE_STATUS = 255,
    KEPT_OUTPUT_BYTES = CHILD_LINE_BYTES + 1,
    MAX_AGENT_ARGUMENTS = 16,
};

struct target {
    struct launch *launch;
    const struct host *host;
    struct child child;
    enum launch_stage stage;
    int64_t started_ns;
    int64_t login_ns; // how long it took
    bool is_slow;
    bool uses_master; // since a login of our own was denied
    struct spare_tunnels spares;
    struct short_text ending; // of an ssh that its agent may have outlived
    unsigned attempts;
    char *script;
    char output[KEPT_OUTPUT_BYTES];
};

struct launch {
    const struct fleet_plan *plan;
    struct wire_address listening;
    char *local_agent;
    char *credentials;
    struct bundle bundle;
    struct target *targets;
    struct pollfd *fds; // those of each target, then one to wake the thread
    size_t started;
    bool has_progressed;
    bool has_joined;
    bool has_hung_up;
    int64_t next_full_reap_ns;
};

struct launch *launch_new(const struct fleet_plan *plan, const struct wire_address *listening,
                          const struct credentials *credentials, struct error *error)
{
    struct launch *launch = memory_new(1, sizeof *launch);
    launch->plan = plan;
    launch->listening = *listening;
    launch->credentials = credentials ? credentials_format(credentials, ROLE_AGENT) : NULL;
    launch->targets = memory_new(plan->hosts.count + 1, sizeof(struct target));
    launch->fds = memory_new(plan->hosts.count * CHILD_POLL_FDS + 1, sizeof(struct pollfd));
    for (size_t i = 0; i < plan->hosts.count; i++)
        launch->targets[i] = (struct target){.launch = launch, .host = &plan->hosts.items[i]};
    if (plan->hosts.count == 0 || plan->settings.agent_path)
        return launch;

    launch->local_agent = bundle_find_agent(error);
    if (launch->local_agent && (plan->origin == FLEET_LOCAL ||
                                bundle_collect(&launch->bundle, launch->local_agent, error)))
        return launch;
    launch_free(launch);
    return NULL;
}

void launch_free(struct launch *launch)
{
    for (size_t i = 0; i < launch->started; i++) {
        child_kill(&launch->targets[i].child);
        spare_tunnels_close(&launch->targets[i].spares);
        free(launch->targets[i].script);
    }
    bundle_fini(&launch->bundle);
    free(launch->local_agent);
    free(launch->credentials);
    free(launch->targets);
    free(launch->fds);
    free(launch);
}

static struct wire_address address_to_dial(const struct launch *launch, struct tunnel tunnel)
{
    bool is_direct = launch->plan->origin == FLEET_LAUNCHED;
    struct wire_address address = is_direct ? launch->plan->advertise : launch->listening;
    if (tunnel.host_port)
        address.port = tunnel.host_port;
    else if (address.port == 0)
        address.port = launch->listening.port;
    return address;
}

// The first word is the local agent's path.
static const char **agent_command(const struct target *target, struct tunnel tunnel,
                                  struct arena *arena)
{
    const struct fleet_settings *settings = &target->launch->plan->settings;
    struct wire_address address = address_to_dial(target->launch, tunnel);
    int64_t dial_timeout_ns = MAX(settings->agent_timeout_ns, SHORTEST_DIAL_TIMEOUT_NS);
    const char **command = arena_new(arena, MAX_AGENT_ARGUMENTS, sizeof *command);
    const char **word = command;
    *word++ = target->launch->local_agent;
    *word++ = "--launched";
    *word++ = "--controller";
    *word++ = arena_text(arena, wire_address_url(&address).text);
    *word++ = "--name";
    *word++ = target->host->name;
    *word++ = "--join-timeout";
    *word++ = arena_text(arena, text_duration(dial_timeout_ns).text);
    if (target->launch->credentials)
        *word++ = "--credentials=-";
    if (settings->insecure)
        *word++ = "--insecure";
    if (settings->threads)
        *word = arena_format(arena, "--threads=%u", (unsigned)settings->threads);
    return command;
}

static bool start_target(struct target *target, struct error *error)
{
    const struct launch *launch = target->launch;
    const struct fleet_plan *plan = launch->plan;
    struct tunnel tunnel = {.our_port = launch->listening.port, .uses_master = target->uses_master};
    if (plan->origin == FLEET_TUNNELED)
        tunnel.host_port = (uint16_t)(LOWEST_TUNNEL_PORT + random_unpredictable() % TUNNEL_PORTS);

    struct arena arena = {0};
    const char **command = agent_command(target, tunnel, &arena);
    if (plan->origin != FLEET_LOCAL) {
        free(target->script);
        target->script = bootstrap_script(plan->settings.agent_path, &launch->bundle, command + 1);
        command = launcher_command(&plan->launcher, target->host, tunnel, &arena);
    }
    // Spare tunnels through a master would share its connection, and so its fate.
    if (tunnel.host_port && !tunnel.uses_master) {
        target->spares = (struct spare_tunnels){
            .launcher = &plan->launcher, .host = target->host, .first = tunnel};
        char *script = text_format("export " TUNNEL_VARIABLE "=1; %s", target->script);
        free(target->script);
        target->script = script;
    }
    bool ok = child_open(&target->child, command, error);
    arena_clear(&arena);
    if (ok && target->script)
        child_feed(&target->child, target->script, strlen(target->script));
    target->stage = ok && target->script ? LAUNCH_LOGGING_IN : LAUNCH_STARTED;
    target->started_ns = clock_now_ns();
    target->attempts++;
    target->output[0] = '\0';
    return ok;
}

// Keeps the newest whole lines that fit.
static void keep_output(struct target *target, const char *line)
{
    char *kept = target->output;
    while (strlen(kept) + strlen(line) + 2 > sizeof target->output)
        kept = strchr(kept, '\n') + 1;
    size_t length = strlen(kept);
    memmove(target->output, kept, length);
    memcpy(stpcpy(target->output + length, line), "\n", 2);
}

static bool answer_bootstrap(struct target *target, const char *line)
{
    struct launch *launch = target->launch;
    const char *request = strstr(line, BOOTSTRAP_SEND);
    if (request) {
        size_t number = strtoul(request + strlen(BOOTSTRAP_SEND), NULL, 10);
        if (number >= launch->bundle.count)
            return false;
        child_feed(&target->child, launch->bundle.files[number].bytes,
                   launch->bundle.files[number].size);
    } else if (strstr(line, BOOTSTRAP_READY)) {
        if (launch->credentials)
            child_feed(&target->child, launch->credentials, strlen(launch->credentials));
    } else if (!strstr(line, BOOTSTRAP_CONNECTED)) {
        return false;
    }
    if (target->stage == LAUNCH_LOGGING_IN)
        target->login_ns = clock_now_ns() - target->started_ns;
    target->stage = strstr(line, BOOTSTRAP_READY) ? LAUNCH_STARTED : LAUNCH_PREPARING;
    launch->has_progressed = true;
    return true;
}

static void on_line(void *context, char *line)
{
    struct target *target = context;
    const char *pid = strstr(line, TUNNEL_PID_LINE);
    if (pid)
        target->spares.agent_pid = strtol(pid + strlen(TUNNEL_PID_LINE), NULL, 10);
    else if (target->launch->has_joined)
        log_info("%s: %s", target->host->name, line);
    else if (!answer_bootstrap(target, line))
        keep_output(target, text_make_printable(line, false));
}

static void report_end(const struct target *target, const struct launch_watcher *watcher,
                       const char *ending)
{
    const struct launch *launch = target->launch;
    bool is_local = launch->plan->origin == FLEET_LOCAL;
    char *how = text_format(
        "%s %s", is_local ? "it" : basename(launch->plan->launcher.words.we_wordv[0]), ending);
    watcher->on_end(watcher->context, (size_t)(target - launch->targets), how, target->output);
    free(how);
}

static bool can_mend(const struct target *target)
{
    return target->launch->has_joined && !target->launch->has_hung_up &&
           target->spares.agent_pid > 0;
}

// With a second factor, the only way in is a master connection that the user has opened.
static bool retry_through_master(struct target *target)
{
    const struct launch *launch = target->launch;
    if (launch->plan->origin != FLEET_TUNNELED || launch->has_hung_up || target->uses_master ||
        target->login_ns || !strstr(target->output, LOGIN_DENIED))
        return false;
    char denial[KEPT_OUTPUT_BYTES];
    memcpy(denial, target->output, sizeof denial);
    target->uses_master = true;
    struct error error;
    bool has_started = start_target(target, &error);
    memcpy(target->output, denial, sizeof denial);
    return has_started;
}

static void reap(struct target *target, const struct launch_watcher *watcher)
{
    const struct launch *launch = target->launch;
    struct short_text ending;
    if (!child_reap(&target->child, on_line, target, &ending))
        return;
    target->stage = LAUNCH_STARTED;
    int status = target->child.wait_status;
    // Any other status is the agent's own.
    if (can_mend(target) && (WIFSIGNALED(status) || WEXITSTATUS(status) == SSH_FAILURE_STATUS)) {
        log_info("%s: ssh %s; logging in again", target->host->name, ending.text);
        target->ending = ending;
        spare_tunnels_open(&target->spares);
        return;
    }
    if (retry_through_master(target))
        return;
    bool tunnel_was_refused = !launch->has_joined && strstr(target->output, TUNNEL_REFUSED);
    struct error error;
    if (tunnel_was_refused && !launch->has_hung_up && target->attempts < MAX_TUNNEL_ATTEMPTS &&
        start_target(target, &error))
        return;
    if (tunnel_was_refused)
        keep_output(target, "If this sshd forbids forwarding, have the agents dial in: --listen.");
    report_end(target, watcher, ending.text);
}

static void serve_spares(struct target *target, const struct launch_watcher *watcher)
{
    spare_tunnels_serve(&target->spares);
    if (!target->spares.agent_is_gone || !target->ending.text[0])
        return;
    report_end(target, watcher, target->ending.text);
    target->ending.text[0] = '\0';
}

// Logins overlap, since one that began during a drop backs off too. Each gets at least twice as
// long as the first took, and they come closer together as the time runs out.
void launch_mend_tunnel(struct launch *launch, size_t host, int64_t silence_ns, int64_t left_ns)
{
    struct target *target = &launch->targets[host];
    int64_t period_ns = MAX(2 * target->login_ns / MAX_SPARE_TUNNELS, left_ns / 8);
    if (can_mend(target) && silence_ns >= STALLED_TUNNEL_NS &&
        clock_now_ns() - target->spares.last_opened_ns >= MAX(period_ns, SPARE_TUNNEL_PERIOD_NS))
        spare_tunnels_open(&target->spares);
}

// Another launcher may wait in a scheduler's queue, so it gets all of --join-timeout.
static int64_t login_patience_ns(const struct fleet_plan *plan)
{
    int64_t join_ns = plan->settings.join_timeout_ns;
    return plan->launcher.is_ssh ? MAX(join_ns / 10, MIN(join_ns, SSH_LOGIN_PATIENCE_NS)) : join_ns;
}

static void watch_login(struct target *target, const struct launch_watcher *watcher, int64_t now_ns)
{
    if (target->stage != LAUNCH_LOGGING_IN || target->launch->has_hung_up)
        return;
    int64_t patience_ns = login_patience_ns(target->launch->plan);
    if (now_ns - target->started_ns >= patience_ns) {
        child_kill(&target->child);
        target->stage = LAUNCH_STARTED;
        char *ending = text_format("did not log in within %s (a longer --join-timeout allows more)",
                                   text_duration(patience_ns).text);
        report_end(target, watcher, ending);
        free(ending);
    } else if (now_ns - target->started_ns >= SLOW_LOGIN_NS && !target->is_slow) {
        target->is_slow = true;
        log_warning("%s is slow to log in; it has %s in all", target->host->name,
                    text_duration(patience_ns).text);
    }
}

enum launch_stage launch_host_stage(const struct launch *launch, size_t host)
{
    return launch->targets[host].stage;
}

// True if more could start at once.
static bool start_some(struct launch *launch, const struct launch_watcher *watcher)
{
    size_t connecting = 0;
    for (size_t i = 0; i < launch->started; i++)
        connecting += launch->targets[i].stage == LAUNCH_LOGGING_IN && !launch->targets[i].is_slow;
    size_t count = launch->plan->hosts.count;
    if (launch->has_hung_up || launch->started == count || connecting >= MAX_CONNECTING)
        return false;
    struct error error;
    if (!start_target(&launch->targets[launch->started++], &error))
        watcher->on_end(watcher->context, launch->started - 1, error.message, "");
    return true;
}

bool launch_step(struct launch *launch, const struct launch_watcher *watcher, int wake_fd,
                 int64_t deadline_ns)
{
    launch->has_progressed = false;
    int64_t wait_ns = start_some(launch, watcher) ? 0 : deadline_ns - clock_now_ns();
    for (size_t i = 0; i < launch->started; i++) {
        const struct child *child = &launch->targets[i].child;
        child_poll_fds(child, &launch->fds[i * CHILD_POLL_FDS]);
        if (child->pid && child->output_fd < 0)
            wait_ns = MIN(wait_ns, 2 * NS_PER_MS); // it is about to end
    }
    size_t target_fds = launch->started * CHILD_POLL_FDS;
    launch->fds[target_fds] = (struct pollfd){.fd = wake_fd, .events = POLLIN};
    struct timespec wait = clock_timespec(MAX(wait_ns, 0));
    ppoll(launch->fds, target_fds + 1, &wait, NULL);

    // The output usually ends with the child, but a process that it left behind can hold it open.
    int64_t now_ns = clock_now_ns();
    bool reaps_all = now_ns >= launch->next_full_reap_ns || launch->has_hung_up;
    if (reaps_all)
        launch->next_full_reap_ns = now_ns + FULL_REAP_PERIOD_NS;
    for (size_t i = 0; i < launch->started; i++) {
        struct target *target = &launch->targets[i];
        const struct pollfd *fds = &launch->fds[i * CHILD_POLL_FDS];
        if (fds[0].revents || fds[1].revents)
            child_pump(&target->child, on_line, target);
        if (reaps_all || target->child.output_fd < 0)
            reap(target, watcher);
        watch_login(target, watcher, now_ns);
        serve_spares(target, watcher);
    }
    return launch->has_progressed;
}

const char *launch_output(const struct launch *launch, size_t host)
{
    return launch->targets[host].output;
}

void launch_mark_joined(struct launch *launch)
{
    launch->has_joined = true;
    for (size_t i = 0; i < launch->started; i++) {
        struct target *target = &launch->targets[i];
        child_feed(&target->child, NULL, 0);
        free(target->script);
        target->script = NULL;
    }
    bundle_fini(&launch->bundle);
}

void launch_hang_up(struct launch *launch)
{
    launch->has_hung_up = true;
    for (size_t i = 0; i < launch->started; i++)
        child_close_input(&launch->targets[i].child);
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
