#include "controller/launch/launch.h"

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/random.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHILD_POLL_FDS = 2,
    CHILD_LINE_BYTES = 700,
};

// A launcher or a local agent, with pipes to feed it and to read its lines. Starts as {0}.
struct child {
    pid_t pid; // 0 unless it runs
    int input_fd;
    int output_fd; // standard output and error together
    const char *unsent;
    size_t unsent_bytes;
    char line[CHILD_LINE_BYTES];
    size_t line_bytes;
};

enum {
    READ_BYTES = 1 << 16 // all that a pipe holds
};

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool child_open(struct child *child, const char *const *argv, struct error *error)
{
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    *child = (struct child){0};
    bool ok = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0;
    if (!ok)
        error_set(error, "cannot make a pipe: %s; raise 'ulimit -n'", strerror(errno));
    struct child_plan plan = {
        .argv = argv,
        .input_fd = input[0],
        .output_fd = output[1],
        .error_fd = output[1],
        .parent_death_signal = SIGTERM,
    };
    ok = ok && child_start(&plan, &child->pid, error);
    close_fd(&input[0]);
    close_fd(&output[1]);
    child->input_fd = input[1];
    child->output_fd = output[0];
    if (ok) {
        fcntl(child->input_fd, F_SETFL, O_NONBLOCK);
        fcntl(child->output_fd, F_SETFL, O_NONBLOCK);
    } else {
        close_fd(&child->input_fd);
        close_fd(&child->output_fd);
    }
    return ok;
}

// The bytes must last until they are sent, and replace any that are not.
static void child_feed(struct child *child, const void *bytes, size_t count)
{
    child->unsent = bytes;
    child->unsent_bytes = count;
}

static void child_poll_fds(const struct child *child, struct pollfd fds[CHILD_POLL_FDS])
{
    bool has_input = child->pid && child->unsent_bytes > 0;
    fds[0] = (struct pollfd){.fd = has_input ? child->input_fd : -1, .events = POLLOUT};
    fds[1] = (struct pollfd){.fd = child->pid ? child->output_fd : -1, .events = POLLIN};
}

static void end_line(struct child *child, void (*on_line)(void *context, char *line), void *context)
{
    child->line[child->line_bytes] = '\0';
    child->line_bytes = 0;
    if (child->line[0])
        on_line(context, child->line);
}

static void read_output(struct child *child, void (*on_line)(void *context, char *line),
                        void *context)
{
    char bytes[READ_BYTES];
    ssize_t count = child->output_fd >= 0 ? read(child->output_fd, bytes, sizeof bytes) : -1;
    if (count == 0)
        close_fd(&child->output_fd);
    for (ssize_t i = 0; i < count; i++) {
        bool ends_line = bytes[i] == '\n' || bytes[i] == '\r';
        if (!ends_line)
            child->line[child->line_bytes++] = bytes[i];
        if (ends_line || child->line_bytes == sizeof child->line - 1)
            end_line(child, on_line, context);
    }
}

// Moves what the pipes allow, and hands over each whole line of output.
static void child_pump(struct child *child, void (*on_line)(void *context, char *line),
                       void *context)
{
    read_output(child, on_line, context);
    if (child->unsent_bytes == 0 || child->input_fd < 0)
        return;
    ssize_t count = write(child->input_fd, child->unsent, child->unsent_bytes);
    if (count >= 0)
        child_feed(child, child->unsent + count, child->unsent_bytes - (size_t)count);
    else if (errno != EAGAIN)
        close_fd(&child->input_fd);
}

static void forget(struct child *child)
{
    close_fd(&child->input_fd);
    close_fd(&child->output_fd);
    child->pid = 0;
}

// Once the child has ended, reaps it, hands over its last lines and says how it ended.
static bool child_reap(struct child *child, void (*on_line)(void *context, char *line),
                       void *context, struct short_text *ending)
{
    int status;
    if (!child->pid || !child_wait(child->pid, 0, &status))
        return false;
    read_output(child, on_line, context);
    end_line(child, on_line, context);
    forget(child);
    if (WIFSIGNALED(status))
        snprintf(ending->text, sizeof ending->text, "was killed by signal %d", WTERMSIG(status));
    else
        snprintf(ending->text, sizeof ending->text, "exited with status %d", WEXITSTATUS(status));
    return true;
}

// Ends the child's process group if it still runs.
static void child_kill(struct child *child)
{
    if (!child->pid)
        return;
    kill(-child->pid, SIGKILL);
    child_stop(child->pid, SIGKILL, 0);
    forget(child);
}

#define SHORTEST_DIAL_TIMEOUT_NS (20 * NS_PER_S)
#define FULL_REAP_PERIOD_NS NS_PER_S
#define TUNNEL_REFUSED "remote port forwarding failed"

enum {
    // sshd drops logins beyond this many at once, and all of ours may cross one jump host.
    MAX_CONNECTING = 10,
    MAX_TUNNEL_ATTEMPTS = 3,
    // Below the range from which Linux numbers outgoing connections, and below Kubernetes' ports.
    LOWEST_TUNNEL_PORT = 15000,
    TUNNEL_PORTS = 15000,
    KEPT_OUTPUT_BYTES = CHILD_LINE_BYTES + 1,
    MAX_AGENT_ARGUMENTS = 16,
};

struct target {
    struct launch *launch;
    const struct host *host;
    struct child child;
    bool is_connecting;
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
    struct tunnel tunnel = {.our_port = launch->listening.port};
    if (plan->origin == FLEET_TUNNELED)
        tunnel.host_port = (uint16_t)(LOWEST_TUNNEL_PORT + random_unpredictable() % TUNNEL_PORTS);

    struct arena arena = {0};
    const char **command = agent_command(target, tunnel, &arena);
    if (plan->origin != FLEET_LOCAL) {
        free(target->script);
        target->script = bootstrap_script(plan->settings.agent_path, &launch->bundle, command + 1);
        command = launcher_command(&plan->launcher, target->host, tunnel, &arena);
    }
    bool ok = child_open(&target->child, command, error);
    arena_clear(&arena);
    if (ok && target->script)
        child_feed(&target->child, target->script, strlen(target->script));
    target->is_connecting = ok && target->script;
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
    target->is_connecting = false;
    launch->has_progressed = true;
    return true;
}

static void on_line(void *context, char *line)
{
    struct target *target = context;
    if (target->launch->has_joined)
        log_info("%s: %s", target->host->name, line);
    else if (!answer_bootstrap(target, line))
        keep_output(target, text_make_printable(line, false));
}

static void reap(struct target *target, const struct launch_watcher *watcher)
{
    const struct launch *launch = target->launch;
    struct short_text ending;
    if (!child_reap(&target->child, on_line, target, &ending))
        return;
    target->is_connecting = false;
    bool tunnel_was_refused = !launch->has_joined && strstr(target->output, TUNNEL_REFUSED);
    struct error error;
    if (tunnel_was_refused && !launch->has_hung_up && target->attempts < MAX_TUNNEL_ATTEMPTS &&
        start_target(target, &error))
        return;
    if (tunnel_was_refused)
        keep_output(target, "If this sshd forbids forwarding, have the agents dial in: --listen.");

    bool is_local = launch->plan->origin == FLEET_LOCAL;
    char *how = text_format(
        "%s %s", is_local ? "it" : basename(launch->plan->launcher.words.we_wordv[0]), ending.text);
    watcher->on_end(watcher->context, (size_t)(target - launch->targets), how, target->output);
    free(how);
}

// True if more could start at once.
static bool start_some(struct launch *launch, const struct launch_watcher *watcher)
{
    size_t connecting = 0;
    for (size_t i = 0; i < launch->started; i++)
        connecting += launch->targets[i].is_connecting;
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
        if (launch->targets[i].child.pid)
            close_fd(&launch->targets[i].child.input_fd);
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
