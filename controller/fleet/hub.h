// The controller's end of the link to the agents: the listening socket, its credentials, and the
// membership that answers the requests, under a lock.
#pragma once

#include "common/base/interrupt.h"
#include "common/wire/server.h"
#include "controller/fleet/membership.h"
#include "controller/launch/settings.h"

struct hub {
    pthread_mutex_t lock;
    struct membership membership; // use it only between hub_lock and hub_unlock
    bool was_quiet;
    enum membership_phase phase_before;
    bool had_members_to_ring;
    int event_fd; // signalled when an event is added to the empty queue
    int phase_fd; // signalled when the phase changes, or when an agent must be woken for a command

    struct wire_server *server;
    struct credentials own_credentials;
    // Set if the agents' credentials were generated for this job.
    struct credentials *agent_credentials;
    char *socket_folder; // the temporary folder that holds a local fleet's socket
    struct interrupt_cleanup socket_cleanup;
};

// Call hub_close afterwards, also after failure.
bool hub_open(struct hub *hub, const struct fleet_plan *plan, struct error *error);
void hub_close(struct hub *hub);

// Any thread may call these two.
struct membership *hub_lock(struct hub *hub);
void hub_unlock(struct hub *hub);
