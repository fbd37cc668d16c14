// The agent's side of the protocol for one job, as a state machine without sockets or clocks. Only
// one thread at a time may use it.
#pragma once

#include "common/base/error.h"
#include "common/wire/backlog.h"

struct session {
    Pb__Hello *hello;
    uint64_t agent_id;
    // 0 until the controller accepts the agent, which also sets the next three fields.
    uint64_t job_id;
    int64_t timeout_ns;
    int64_t shortest_pause_ns;
    bool controller_rings;
    // When to give up on a silent controller. That is never later than the controller would give up
    // on this agent.
    int64_t give_up_ns;
    struct backlog backlog; // the reports that the controller has not yet acknowledged
    Pb__RoundTrip previous;
    Pb__Batch batch;
};

enum session_step {
    SESSION_ACCEPTED,
    SESSION_RELEASED,
    SESSION_REFUSED, // the controller refused the agent, or its reply was invalid
};

void session_init(struct session *session, Pb__Hello *hello, uint64_t agent_id);
void session_fini(struct session *session);

// Returns the next request to send. It points into the session, so it is valid only until the
// session changes.
Pb__Request session_request(struct session *session);
// Processes the controller's reply to a request that was sent at `sent_ns` and answered at
// `received_ns`.
enum session_step session_take_reply(struct session *session, const Pb__Reply *reply,
                                     int64_t sent_ns, int64_t received_ns, struct error *error);
// Returns the next command of an accepted reply that has not been carried out before, still in its
// packed form, or NULL if there is none.
const ProtobufCBinaryData *session_next_command(struct session *session, const Pb__Reply *reply);
