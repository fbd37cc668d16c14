// An agent's side of one job's protocol, without sockets or clocks. One thread at a time.
#pragma once

#include "common/base/error.h"
#include "common/wire/backlog.h"

struct session {
    Pb__Hello *hello;
    uint64_t agent_id;
    uint64_t job_id; // 0 until accepted; the next three are set from then on
    int64_t timeout_ns;
    int64_t shortest_pause_ns;
    bool controller_rings;
    int64_t give_up_ns;     // never later than the controller's deadline for this agent
    struct backlog backlog; // of reports
    Pb__RoundTrip previous;
    Pb__Batch batch;
};

enum session_step {
    SESSION_ACCEPTED,
    SESSION_RELEASED,
    SESSION_REFUSED, // also for a reply that makes no sense
};

void session_init(struct session *session, Pb__Hello *hello, uint64_t agent_id);
void session_fini(struct session *session);

// It points into the session until that changes.
Pb__Request session_request(struct session *session);
// Takes the reply to a request that was sent and answered at the given times.
enum session_step session_take_reply(struct session *session, const Pb__Reply *reply,
                                     int64_t sent_ns, int64_t received_ns, struct error *error);
// The next new command of an accepted reply, packed, or NULL.
const ProtobufCBinaryData *session_next_command(struct session *session, const Pb__Reply *reply);
