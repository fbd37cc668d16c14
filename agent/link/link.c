#include "agent/link/link.h"

#include "agent/link/session.h"
#include "agent/link/tunnel.h"
#include "agent/link/work.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/wire/client.h"
#include "common/wire/descriptors.h"
#include "common/wire/protocol.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

// The time allowed for the first request. A controller that is accepting a thousand agents over TLS
// can take this long to answer the last of them.
#define JOIN_PATIENCE_NS (15 * NS_PER_S)
#define FIRST_JOIN_RETRY_NS (10 * NS_PER_MS)
#define JOIN_RETRY_NS (500 * NS_PER_MS)
#define SHORTEST_PATIENCE_NS (500 * NS_PER_MS)
#define CONNECTING_PATIENCE_NS NS_PER_S
#define NEW_TUNNEL_PATIENCE_NS (3 * NS_PER_S)
#define RECONNECT_PAUSE_NS (100 * NS_PER_MS)
#define SHORTEST_PAUSE_NS (NS_PER_MS / 2)
#define IDLE_PAUSE_NS (25 * NS_PER_MS)
#define RUNNING_PAUSE_NS (200 * NS_PER_MS)

enum {
    TRIPS_PER_CONNECTION = 6 // round trips for TCP, TLS, nng's greeting and one request
};

enum exchange_outcome {
    GOING_ON,
    UNANSWERED,
    REFUSED,
    RELEASED,
    LEAVING, // the agent itself has decided to leave the job
};

struct served_job {
    const struct link_plan *plan;
    struct wire_client *client;
    struct session session;
    struct work work;
    int64_t last_news_ns; // when a command last arrived or a report was last sent
    unsigned roll_calls_left;
    // We have switched to a new ssh tunnel, and no reply has come through it yet.
    bool has_new_tunnel;
    // Readable when the controller writes to our standard input, or on an interrupt; -1 if we do
    // not listen to that input.
    int bell_fd;
};

static bool launcher_is_gone(const struct link_plan *plan)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLRDHUP};
    return plan->launched && poll(&input, 1, 0) > 0;
}

static enum exchange_outcome obey_commands(struct served_job *job, const Pb__Reply *reply,
                                           struct error *error)
{
    const ProtobufCBinaryData *command;
    while ((command = session_next_command(&job->session, reply))) {
        if (!work_obey(&job->work, command, error))
            return LEAVING;
        job->last_news_ns = clock_now_ns();
    }
    return GOING_ON;
}

static enum exchange_outcome exchange(struct served_job *job, int64_t deadline_ns,
                                      struct error *error)
{
    if (!work_collect(&job->work, &job->session.backlog, error))
        return LEAVING;
    Pb__Request request = session_request(&job->session);
    int64_t sent_ns = clock_now_ns();
    if (request.reports->n_items > 0)
        job->last_news_ns = sent_ns;
    Pb__Reply *reply = wire_client_exchange(job->client, &request, deadline_ns, error);
    if (!reply) {
        error_wrap(error, "no answer from the controller at %s",
                   wire_address_url(&job->plan->controller.address).text);
        return UNANSWERED;
    }
    // When the last agent has joined, the controller shortens the pause between requests. That is
    // our signal to send the quick series of heartbeats (ROLL_CALLS) that it needs before the job
    // begins.
    bool is_first = job->session.job_id == 0;
    if (is_first ||
        (!job->work.is_running && reply->shortest_pause_ns < job->session.shortest_pause_ns)) {
        job->last_news_ns = clock_now_ns();
        job->roll_calls_left = ROLL_CALLS;
    } else if (job->roll_calls_left > 0) {
        job->roll_calls_left--;
    }
    enum session_step step =
        session_take_reply(&job->session, reply, sent_ns, clock_now_ns(), error);
    enum exchange_outcome outcome = step == SESSION_RELEASED ? RELEASED : REFUSED;
    if (step == SESSION_ACCEPTED) {
        outcome = obey_commands(job, reply, error);
        work_correct_clock(&job->work, reply);
    }
    message_free(reply);
    return outcome;
}

static enum exchange_outcome join(struct served_job *job, struct error *error)
{
    const struct link_plan *plan = job->plan;
    int64_t give_up_ns = plan->join_timeout_ns ? clock_now_ns() + plan->join_timeout_ns : INT64_MAX;
    struct error last_told = {""};
    // An agent behind ssh may start a moment before its tunnel is open, so its first retries are
    // quick.
    int64_t period_ns = plan->launched ? FIRST_JOIN_RETRY_NS : JOIN_RETRY_NS;
    for (;; period_ns = MIN(2 * period_ns, JOIN_RETRY_NS)) {
        enum exchange_outcome outcome =
            exchange(job, MIN(clock_now_ns() + JOIN_PATIENCE_NS, give_up_ns), error);
        if ((outcome != UNANSWERED && outcome != REFUSED) || interrupt_requested() ||
            (outcome == REFUSED && plan->launched) || launcher_is_gone(plan))
            return outcome;
        if (!plan->launched && strcmp(error->message, last_told.message) != 0)
            log_info("waiting for a job: %s", error->message);
        last_told = *error;
        wire_client_disconnect(job->client);
        // Add random jitter, so that agents that were started together do not all retry together.
        int64_t spread_ns = (int64_t)(random_unpredictable() % (uint64_t)period_ns);
        int64_t retry_ns = clock_now_ns() + period_ns / 2 + spread_ns;
        if (wait_readable(interrupt_fd(), -1, MIN(retry_ns, give_up_ns)) || retry_ns >= give_up_ns)
            return outcome;
    }
}

// Returns how long to wait before polling the controller again. Commands arrive only in replies,
// and one is most likely just after another command or a report. So the pause grows with the time
// since the last of those.
static int64_t pause_ns(const struct served_job *job, int64_t now_ns)
{
    if (job->roll_calls_left > 0)
        return job->session.shortest_pause_ns;
    int64_t idle_ns = MIN(MAX((now_ns - job->last_news_ns) / 2, SHORTEST_PAUSE_NS), IDLE_PAUSE_NS);
    int64_t wanted_ns = job->work.is_running ? RUNNING_PAUSE_NS : idle_ns;
    return MAX(wanted_ns, job->session.shortest_pause_ns);
}

// Waits until it is time to poll again. It returns early if there is a report to send, on an
// interrupt, or if the controller wakes us through standard input.
static void await_news(struct served_job *job, int64_t now_ns)
{
    int reports_fd = outbox_fd(job->work.outbox);
    if (!job->session.controller_rings || job->bell_fd < 0) {
        wait_readable(reports_fd, interrupt_fd(), now_ns + pause_ns(job, now_ns));
        return;
    }
    char rings[256];
    int64_t ask_ns = now_ns + MAX(LONGEST_PAUSE_NS, job->session.shortest_pause_ns);
    if (wait_readable(reports_fd, job->bell_fd, ask_ns) && wait_readable(STDIN_FILENO, -1, 0) &&
        read(STDIN_FILENO, rings, sizeof rings) <= 0) {
        close(job->bell_fd);
        job->bell_fd = -1;
    }
}

static bool is_abandoned(const struct link_plan *plan)
{
    return plan->tunnel_fd < 0 && launcher_is_gone(plan);
}

// Returns the deadline for one request. After packet loss, TCP backs off for many seconds, and a
// new connection would get through sooner. So each attempt gets only a quarter of the time that is
// left before we give up, but never less than opening a connection needs.
static int64_t try_deadline_ns(const struct served_job *job)
{
    const struct session *session = &job->session;
    int64_t now_ns = clock_now_ns();
    int64_t trip_ns = session->previous.received_ns - session->previous.sent_ns;
    int64_t needed_ns =
        MIN(CONNECTING_PATIENCE_NS + TRIPS_PER_CONNECTION * trip_ns, session->timeout_ns / 4);
    if (job->has_new_tunnel)
        needed_ns = MAX(needed_ns, NEW_TUNNEL_PATIENCE_NS);
    int64_t wanted_ns =
        is_abandoned(job->plan) ? 0 : MAX((session->give_up_ns - now_ns) / 4, needed_ns);
    return MIN(now_ns + MAX(wanted_ns, SHORTEST_PATIENCE_NS), session->give_up_ns);
}

// Switches to a new ssh tunnel if one has been announced. The controller announces one only after
// it has given up on the previous tunnel.
static void follow_tunnel(struct served_job *job)
{
    uint16_t port = tunnel_take_port(job->plan->tunnel_fd, job->plan->controller.address.port);
    if (port) {
        wire_client_set_port(job->client, port);
        job->has_new_tunnel = true;
    }
}

static enum exchange_outcome serve(struct served_job *job, struct error *error)
{
    const struct session *session = &job->session;
    while (!interrupt_requested()) {
        uint64_t acknowledged = session->backlog.acknowledged;
        follow_tunnel(job);
        enum exchange_outcome outcome = exchange(job, try_deadline_ns(job), error);
        job->has_new_tunnel &= outcome == UNANSWERED;
        int64_t now_ns = clock_now_ns();
        if (outcome == UNANSWERED) {
            if (now_ns + RECONNECT_PAUSE_NS >= session->give_up_ns || is_abandoned(job->plan))
                return UNANSWERED;
            wait_readable(interrupt_fd(), job->plan->tunnel_fd, now_ns + RECONNECT_PAUSE_NS);
        } else if (outcome != GOING_ON) {
            return outcome;
        } else if (session->backlog.count == 0 || session->backlog.acknowledged == acknowledged) {
            await_news(job, now_ns);
        }
    }
    error_set(error, "it was stopped by a signal");
    return LEAVING;
}

// Tells the controller that we are leaving, so that it need not wait for a timeout. The reply is
// ignored.
static void announce_leaving(struct served_job *job, char *farewell)
{
    Pb__Request request = session_request(&job->session);
    request.farewell = farewell;
    struct error ignored;
    message_free(wire_client_exchange(job->client, &request, clock_now_ns() + SHORTEST_PATIENCE_NS,
                                      &ignored));
}

// Joins a job and serves it until it ends. Returns false if the agent never joined.
static bool do_one_job(struct link_plan *plan, struct wire_client *client,
                       enum exchange_outcome *outcome, struct error *error)
{
    struct served_job job = {.plan = plan, .client = client, .last_news_ns = clock_now_ns()};
    job.bell_fd = plan->launched ? join_descriptors(STDIN_FILENO, interrupt_fd()) : -1;
    session_init(&job.session, &plan->hello, random_unpredictable() | 1);
    work_init(&job.work, plan->hello.threads ? plan->hello.threads : plan->hello.cores);
    *outcome = join(&job, error);
    bool joined = job.session.job_id != 0 || *outcome == RELEASED;
    if (*outcome == GOING_ON) {
        if (!plan->launched)
            log_info("joined the job at %s", wire_address_url(&plan->controller.address).text);
        *outcome = serve(&job, error);
    }
    if (*outcome == RELEASED || *outcome == LEAVING)
        announce_leaving(&job, *outcome == RELEASED ? "it was released" : error->message);
    if (job.bell_fd >= 0)
        close(job.bell_fd);
    work_fini(&job.work);
    session_fini(&job.session);
    wire_client_disconnect(client);
    return joined;
}

enum exit_status link_serve(struct link_plan *plan, struct error *error)
{
    struct wire_client *client =
        wire_client_new(&plan->controller, interrupt_fd(), plan->tunnel_fd, error);
    if (!client)
        return STATUS_FAILED;
    enum exchange_outcome outcome;
    while (do_one_job(plan, client, &outcome, error) && !plan->once && !interrupt_requested()) {
        if (outcome == RELEASED)
            log_info("the job is over");
        else
            log_warning("gave up the job: %s", error->message);
    }
    wire_client_free(client);
    if (outcome != RELEASED && !interrupt_requested())
        return STATUS_FAILED;
    error->message[0] = '\0';
    // For an agent that serves job after job, a signal is the normal way to stop, so that is a
    // success.
    return outcome == RELEASED || !plan->once ? STATUS_DONE : STATUS_INTERRUPTED;
}
