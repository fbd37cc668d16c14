// The controller's listening end: the socket, its credentials, and the membership behind it.
#pragma once

#include "common/base/interrupt.h"
#include "common/wire/server.h"
#include "controller/fleet/membership.h"
#include "controller/launch/settings.h"

struct hub {
    pthread_mutex_t lock;
    struct membership membership; // between hub_lock and hub_unlock
    bool was_quiet;
    enum membership_phase phase_before;
    bool had_members_to_ring;
    int event_fd; // written when the first event is queued
    int phase_fd; // written when the phase changes, or a member is to be rung

    struct wire_server *server;
    struct credentials own_credentials;
    struct credentials *agent_credentials; // if they were made for this job
    char *socket_folder;                   // of a local fleet
    struct interrupt_cleanup socket_cleanup;
};

// Call hub_close afterwards, also after failure.
bool hub_open(struct hub *hub, const struct fleet_plan *plan, struct error *error);
void hub_close(struct hub *hub);

// Any thread.
struct membership *hub_lock(struct hub *hub);
void hub_unlock(struct hub *hub);
