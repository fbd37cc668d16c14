#include "agent/link/session.h"

#include "common/wire/protocol.h"

void session_init(struct session *session, Pb__Hello *hello, uint64_t agent_id)
{
    *session = (struct session){
        .hello = hello,
        .agent_id = agent_id,
        .previous = PB__ROUND_TRIP__INIT,
    };
}

void session_fini(struct session *session)
{
    backlog_fini(&session->backlog);
}

Pb__Request session_request(struct session *session)
{
    Pb__Request request = PB__REQUEST__INIT;
    request.protocol = PROTOCOL_VERSION;
    request.agent_id = session->agent_id;
    request.job_id = session->job_id;
    session->batch = backlog_batch(&session->backlog);
    request.reports = &session->batch;
    if (session->job_id)
        request.previous = &session->previous;
    else
        request.hello = session->hello;
    return request;
}

static bool terms_are_valid(const struct session *session, const Pb__Reply *reply)
{
    return reply->standing == PB__STANDING__ACCEPTED && reply->job_id != 0 &&
           (session->job_id == 0 || session->job_id == reply->job_id) &&
           reply->timeout_ns >= MIN_AGENT_TIMEOUT_S * NS_PER_S &&
           reply->timeout_ns <= MAX_AGENT_TIMEOUT_S * NS_PER_S && reply->shortest_pause_ns >= 0 &&
           reply->shortest_pause_ns <= LONGEST_RUNNING_PAUSE_NS;
}

static bool is_accepted(struct session *session, const Pb__Reply *reply, struct error *error)
{
    if (reply->protocol == 0)
        return error_set(error, "the controller does not take requests from this agent; on an IPC "
                                "socket, run both as the same user");
    if (reply->protocol != PROTOCOL_VERSION)
        return error_set(error,
                         "the controller speaks protocol %u and this agent speaks %d; install the "
                         "same version of orderstorm on both",
                         reply->protocol, PROTOCOL_VERSION);
    if (reply->standing == PB__STANDING__REFUSED)
        return error_set(error, "the controller refuses this agent: %s", reply->reason);
    if (!terms_are_valid(session, reply) ||
        !backlog_acknowledge(&session->backlog, reply->commands))
        return error_set(error, "the controller's reply breaks the protocol");
    return true;
}

enum session_step session_take_reply(struct session *session, const Pb__Reply *reply,
                                     int64_t sent_ns, int64_t received_ns, struct error *error)
{
    if (reply->protocol == PROTOCOL_VERSION && reply->standing == PB__STANDING__RELEASED)
        return SESSION_RELEASED;
    if (!is_accepted(session, reply, error))
        return SESSION_REFUSED;
    session->job_id = reply->job_id;
    session->timeout_ns = reply->timeout_ns;
    session->shortest_pause_ns = reply->shortest_pause_ns;
    session->controller_rings = reply->rings;
    session->give_up_ns = sent_ns + reply->timeout_ns;
    session->previous.sent_ns = sent_ns;
    session->previous.answered_ns = reply->answered_ns;
    session->previous.received_ns = received_ns;
    return SESSION_ACCEPTED;
}

const ProtobufCBinaryData *session_next_command(struct session *session, const Pb__Reply *reply)
{
    return backlog_take(&session->backlog, reply->commands);
}
