#include "controller/launch/target.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/random.h"
#include "common/wire/tunnel.h"
#include "controller/launch/bootstrap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#define SHORTEST_DIAL_TIMEOUT_NS (20 * NS_PER_S)
#define SLOW_LOGIN_NS (5 * NS_PER_S)
#define SSH_LOGIN_PATIENCE_NS (30 * NS_PER_S)
// How long the first upload may make no progress. The second attempt gets twice as long and the
// third three times, in case the link is just very slow.
#define UPLOAD_PATIENCE_NS (6 * NS_PER_S)
#define MASTER_CLEANUP_NS NS_PER_S
#define TUNNEL_REFUSED "remote port forwarding failed"
#define LOGIN_DENIED "Permission denied ("
#define AGENT_GONE                                                                                \
    "its process is gone, though the host answers; look in that host's kernel log (dmesg) for a " \
    "crash or for memory that ran out"

enum {
    MAX_TUNNEL_ATTEMPTS = 3,
    MAX_UPLOADS = 3,
    // The tunnels' ports lie below Linux's range of ephemeral ports, and below Kubernetes'
    // NodePorts.
    LOWEST_TUNNEL_PORT = 15000,
    TUNNEL_PORTS = 15000 - SPARE_TUNNEL_PORTS,
    SSH_FAILURE_STATUS = 255,
    SHELL_SIGNAL_STATUS = 128, // a shell exits with this plus the signal that killed its command
    MAX_AGENT_ARGUMENTS = 16,
};

// With --min-agents the job can go on without a host, so we do not wait long for one, whatever
// --agent-timeout says.
int64_t target_dial_timeout_ns(const struct fleet_settings *settings)
{
    return MAX(settings->min_agents ? 0 : settings->agent_timeout_ns, SHORTEST_DIAL_TIMEOUT_NS);
}

static struct wire_address address_to_dial(const struct launch_shared *shared, struct tunnel tunnel)
{
    bool is_direct = shared->plan->origin == FLEET_LAUNCHED;
    struct wire_address address = is_direct ? shared->plan->advertise : shared->listening;
    if (tunnel.host_port)
        address.port = tunnel.host_port;
    else if (address.port == 0)
        address.port = shared->listening.port;
    return address;
}

// Builds the agent's command line. Its first word is the path of the local agent, which is not used
// for a remote host.
static const char **agent_command(const struct target *target, struct tunnel tunnel,
                                  struct arena *arena)
{
    const struct fleet_settings *settings = &target->shared->plan->settings;
    struct wire_address address = address_to_dial(target->shared, tunnel);
    const char **command = arena_new(arena, MAX_AGENT_ARGUMENTS, sizeof *command);
    const char **word = command;
    *word++ = target->shared->local_agent;
    *word++ = "--launched";
    *word++ = "--controller";
    *word++ = arena_text(arena, wire_address_url(&address).text);
    *word++ = "--name";
    *word++ = target->host->name;
    *word++ = "--join-timeout";
    *word++ = arena_text(arena, text_duration(target_dial_timeout_ns(settings)).text);
    if (target->shared->credentials)
        *word++ = "--credentials=-";
    if (settings->insecure)
        *word++ = "--insecure";
    if (settings->threads)
        *word = arena_format(arena, "--threads=%u", (unsigned)settings->threads);
    return command;
}

static bool log_in(struct target *target, struct tunnel tunnel, const char *const *arguments,
                   struct error *error)
{
    const struct fleet_plan *plan = target->shared->plan;
    free(target->script);
    target->script =
        bootstrap_script(plan->settings.agent_path, &target->shared->bundle, arguments);
    // Replacement tunnels are useless with the user's master connection, because they would share
    // the connection that failed.
    if (tunnel.host_port && !tunnel.uses_master) {
        *target->spares = (struct spare_tunnels){
            .launcher = &plan->launcher, .host = target->host, .first = tunnel};
        char *script = text_format("export " TUNNEL_VARIABLE "=1; %s", target->script);
        free(target->script);
        target->script = script;
    }
    if (!launcher_start(&plan->launcher, target->host, tunnel, &target->child, error))
        return false;
    child_feed(&target->child, target->script, strlen(target->script));
    target->stage = LAUNCH_LOGGING_IN;
    return true;
}

bool target_start(struct target *target, struct error *error)
{
    enum fleet_origin origin = target->shared->plan->origin;
    struct tunnel tunnel = {.our_port = target->shared->listening.port,
                            .uses_master = target->uses_master};
    if (origin == FLEET_TUNNELED)
        tunnel.host_port = (uint16_t)(LOWEST_TUNNEL_PORT + random_unpredictable() % TUNNEL_PORTS);
    target->stage = LAUNCH_STARTED;
    target->moved_ns = clock_now_ns();
    target->is_receiving = false;
    target->output[0] = '\0';

    struct arena arena = {0};
    const char **command = agent_command(target, tunnel, &arena);
    bool ok = origin == FLEET_LOCAL ? child_open(&target->child, command, error)
                                    : log_in(target, tunnel, command + 1, error);
    arena_clear(&arena);
    return ok;
}

void target_stop(struct target *target)
{
    // Give through_master.sh time to cancel its forwarding, which would otherwise stay open on the
    // user's master connection.
    if (target->uses_master)
        child_terminate(&target->child, clock_now_ns() + MASTER_CLEANUP_NS);
    child_kill(&target->child);
    spare_tunnels_close(target->spares);
    target->stage = LAUNCH_STARTED;
}

// Appends a line to the saved output, dropping the oldest lines to make room.
static void keep_output(struct target *target, const char *line)
{
    char *kept = target->output;
    while (strlen(kept) + strlen(line) + 2 > sizeof target->output)
        kept = strchr(kept, '\n') + 1;
    size_t length = strlen(kept);
    memmove(target->output, kept, length);
    memcpy(stpcpy(target->output + length, line), "\n", 2);
}

static void send_archive(struct target *target)
{
    struct archive *archive = &target->shared->archive;
    if (!archive->message.bytes)
        archive_pack(archive, &target->shared->bundle);
    child_feed(&target->child, archive->message.bytes, archive->message.length);
    target->is_receiving = true;
    target->arrived_bytes = 0;
}

// Notes how many bytes of the archive the host has received. While it unpacks, the host keeps
// repeating the full count, which serves as a heartbeat.
static void note_arrival(struct target *target, size_t bytes)
{
    if (bytes > target->arrived_bytes || bytes == target->shared->archive.gzip_bytes)
        target->moved_ns = clock_now_ns();
    target->shared->has_progressed |= bytes > target->arrived_bytes;
    target->arrived_bytes = bytes;
}

struct short_text target_describe_upload(const struct target *target)
{
    static const double mib = 1 << 20;
    struct short_text text = {""};
    if (target->is_receiving)
        snprintf(text.text, sizeof text.text, "%.1f of %.1f MiB",
                 (double)target->arrived_bytes / mib,
                 (double)target->shared->archive.gzip_bytes / mib);
    return text;
}

static bool answer_bootstrap(struct target *target, const char *line)
{
    struct launch_shared *shared = target->shared;
    bool is_ready = strstr(line, BOOTSTRAP_READY) != NULL;
    if (strstr(line, BOOTSTRAP_SEND)) {
        send_archive(target);
    } else if (is_ready) {
        if (shared->credentials)
            child_feed(&target->child, shared->credentials, strlen(shared->credentials));
    } else if (!strstr(line, BOOTSTRAP_CONNECTED) && !strstr(line, BOOTSTRAP_DISCARDING)) {
        return false;
    }
    if (target->stage == LAUNCH_LOGGING_IN)
        target->spares->login_ns = clock_now_ns() - target->moved_ns;
    target->stage = is_ready ? LAUNCH_STARTED : LAUNCH_PREPARING;
    target->moved_ns = clock_now_ns();
    shared->has_progressed = true;
    return true;
}

static void on_line(void *context, char *line)
{
    struct target *target = context;
    const char *pid = strstr(line, TUNNEL_PID_LINE);
    const char *arrived = strstr(line, BOOTSTRAP_ARRIVED);
    if (pid)
        target->spares->agent_pid = strtol(pid + strlen(TUNNEL_PID_LINE), NULL, 10);
    else if (arrived)
        note_arrival(target, strtoul(arrived + strlen(BOOTSTRAP_ARRIVED), NULL, 10));
    else if (strstr(line, LAUNCHER_FORWARDED))
        child_remove_control_socket(&target->child);
    else if (target->shared->has_joined)
        log_info("%s: %s", target->host->name, line);
    else if (!answer_bootstrap(target, line))
        keep_output(target, text_make_printable(line, false));
}

void target_pump(struct target *target)
{
    child_pump(&target->child, on_line, target);
}

static void set_ending(struct target *target, const char *launchers_ending)
{
    const struct fleet_plan *plan = target->shared->plan;
    error_set(&target->ending, "%s %s",
              plan->origin == FLEET_LOCAL ? "it" : basename(plan->launcher.words.we_wordv[0]),
              launchers_ending);
}

// If our login was denied, retries through the user's ssh ControlMaster. With two-factor
// authentication, a master connection that the user has opened is the only way in.
static bool retry_through_master(struct target *target)
{
    if (target->shared->plan->origin != FLEET_TUNNELED || target->uses_master ||
        !strstr(target->output, LOGIN_DENIED))
        return false;
    char denial[KEPT_OUTPUT_BYTES];
    memcpy(denial, target->output, sizeof denial);
    target->uses_master = true;
    bool has_started = target_start(target, &(struct error){0});
    memcpy(target->output, denial, sizeof denial);
    return has_started;
}

// Retries after the host refused the tunnel. The port may simply have been in use, and each login
// picks a new one at random.
static void retry_tunnel(struct target *target, const char *ending)
{
    if (++target->refused_tunnels < MAX_TUNNEL_ATTEMPTS) {
        target_start(target, &target->ending);
        return;
    }
    keep_output(target, "If this sshd forbids forwarding, have the agents dial in: --listen.");
    set_ending(target, ending);
}

static void retry_upload(struct target *target, const char *cause)
{
    target_stop(target);
    struct short_text upload = target_describe_upload(target);
    const char *place = *upload.text ? upload.text : "its start";
    if (++target->failed_uploads == MAX_UPLOADS) {
        error_set(&target->ending, "sending the agent failed %d times, last at %s: %s", MAX_UPLOADS,
                  place, cause);
        return;
    }
    log_warning("%s: sending the agent failed at %s: %s; logging in again", target->host->name,
                place, cause);
    target_start(target, &target->ending);
}

// Returns whether ssh itself failed. ssh exits with 255 for its own errors; any other status is
// that of the remote command.
static bool ssh_has_failed(const struct target *target)
{
    int status = target->child.wait_status;
    return target->shared->plan->launcher.is_ssh &&
           (WIFSIGNALED(status) || WEXITSTATUS(status) == SSH_FAILURE_STATUS);
}

static void take_end_of_working_agent(struct target *target, const char *ending)
{
    // ssh exits with the same status whether its connection broke or a signal killed the agent. A
    // replacement tunnel's login will find out which.
    if (ssh_has_failed(target) && target->spares->agent_pid > 0)
        spare_tunnels_note_first_ended(target->spares);
    else if (target->shared->plan->launcher.is_ssh && !ssh_has_failed(target) &&
             WEXITSTATUS(target->child.wait_status) > SHELL_SIGNAL_STATUS)
        error_set(&target->ending, AGENT_GONE);
    else
        set_ending(target, ending);
}

void target_reap(struct target *target)
{
    struct short_text ending;
    if (!child_reap(&target->child, on_line, target, &ending))
        return;
    enum launch_stage stage = target->stage;
    target->stage = LAUNCH_STARTED;
    if (target->shared->has_hung_up) {
        set_ending(target, ending.text);
        return;
    }
    if (target->shared->has_joined)
        take_end_of_working_agent(target, ending.text);
    else if (strstr(target->output, TUNNEL_REFUSED))
        retry_tunnel(target, ending.text);
    else if (stage == LAUNCH_PREPARING && target->is_receiving && ssh_has_failed(target))
        retry_upload(target, "ssh lost its connection");
    else if (stage != LAUNCH_LOGGING_IN || !retry_through_master(target))
        set_ending(target, ending.text);
}

// Returns how long a login may take. A launcher other than ssh may be waiting in a job scheduler's
// queue, so it gets the whole of --join-timeout.
static int64_t login_patience_ns(const struct fleet_plan *plan)
{
    int64_t join_ns = plan->settings.join_timeout_ns;
    return plan->launcher.is_ssh ? MAX(join_ns / 10, MIN(join_ns, SSH_LOGIN_PATIENCE_NS)) : join_ns;
}

static void watch_login(struct target *target, int64_t waited_ns)
{
    int64_t patience_ns = login_patience_ns(target->shared->plan);
    if (waited_ns >= patience_ns) {
        target_stop(target);
        char *ending = text_format("did not log in within %s (a longer --join-timeout allows more)",
                                   text_duration(patience_ns).text);
        set_ending(target, ending);
        free(ending);
    } else if (waited_ns >= SLOW_LOGIN_NS && !target->is_slow) {
        target->is_slow = true;
        log_warning("%s is slow to log in; it has %s in all", target->host->name,
                    text_duration(patience_ns).text);
    }
}

// Retries an upload that has stalled. Before the upload, the host prints nothing while it checks
// its cache, so that phase gets as much time as a login.
static void watch_upload(struct target *target, int64_t waited_ns)
{
    int64_t patience_ns = target->is_receiving ? UPLOAD_PATIENCE_NS * (target->failed_uploads + 1)
                                               : login_patience_ns(target->shared->plan);
    if (waited_ns < patience_ns)
        return;
    char *cause = text_format("nothing moved for %s", text_duration(patience_ns).text);
    retry_upload(target, cause);
    free(cause);
}

void target_watch(struct target *target)
{
    if (target->shared->has_hung_up)
        return;
    int64_t waited_ns = clock_now_ns() - target->moved_ns;
    if (target->stage == LAUNCH_LOGGING_IN)
        watch_login(target, waited_ns);
    else if (target->stage == LAUNCH_PREPARING)
        watch_upload(target, waited_ns);
    if (spare_tunnels_serve(target->spares))
        return;
    target_stop(target);
    error_set(&target->ending, AGENT_GONE);
}
