// What the fleet's options amount to, once checked against each other.
#pragma once

#include "common/wire/address.h"
#include "controller/launch/hosts.h"
#include "controller/launch/launcher.h"
#include "controller/launch/settings.h"

#define DEFAULT_LAUNCHER "ssh {host}"
#define DEFAULT_AGENT_TIMEOUT "10s"
#define DEFAULT_JOIN_TIMEOUT "5m"

enum fleet_origin {
    FLEET_LOCAL,    // our children, on a private socket
    FLEET_TUNNELED, // launched over ssh, which also carries the link
    FLEET_LAUNCHED, // launched, and dialling `advertise`
    FLEET_AWAITED,  // started by someone else
};

struct fleet_plan {
    struct fleet_settings settings; // with the defaults filled in; its texts are borrowed
    enum fleet_origin origin;
    struct wire_address listen;    // unset for a local fleet
    struct wire_address advertise; // a port of 0 means the listener's
    struct launcher launcher;
    struct hosts hosts; // none for an awaited fleet
};

// Call fleet_plan_fini afterwards, also after failure.
bool fleet_plan_init(struct fleet_plan *plan, const struct fleet_settings *settings,
                     struct error *error);
bool fleet_plan_list_hosts(struct fleet_plan *plan, struct error *error);
void fleet_plan_fini(struct fleet_plan *plan);
