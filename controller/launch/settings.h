// The options that say where the agents come from, and the plan that is made from them once they
// have been checked against each other.
#pragma once

#include "common/cli/options.h"
#include "common/wire/address.h"
#include "controller/launch/hosts.h"
#include "controller/launch/launcher.h"

struct fleet_settings {
    uint64_t local_agents;
    const char *hosts;
    const char *hosts_file;
    const char *launcher;
    const char *agent_path;
    const char *listen;
    const char *advertise;
    uint64_t expect;
    uint64_t min_agents; // 0 means that all agents are required
    const char *credentials;
    bool insecure;
    uint64_t threads; // 0 lets each agent choose
    int64_t agent_timeout_ns;
    int64_t join_timeout_ns;
    struct option_list watch_hosts;
};

// Only the commands that make runs take watch_options.
extern const struct option_group fleet_options, watch_options;

// False means wrong usage, such as options that exclude each other.
bool fleet_settings_check(const struct fleet_settings *settings, struct error *error);

// Returns the settings of the separate fleet that runs on the hosts of --watch-host, and generates
// no load. Their strings are allocated in the arena.
struct fleet_settings fleet_settings_of_watchers(const struct fleet_settings *settings,
                                                 struct arena *arena);

enum fleet_origin {
    FLEET_LOCAL,    // our own child processes, which connect over a private socket
    FLEET_TUNNELED, // launched over ssh, which also carries the link
    FLEET_LAUNCHED, // launched by us, and connecting directly to the `advertise` address
    FLEET_AWAITED,  // started by someone else
};

struct fleet_plan {
    struct fleet_settings settings; // a shallow copy: its strings still belong to the caller
    enum fleet_origin origin;
    struct wire_address listen;    // unset for a local fleet
    struct wire_address advertise; // a port of 0 means the port on which the controller listens
    struct launcher launcher;
    struct hosts hosts; // empty for a fleet that someone else starts
};

// Call fleet_plan_fini afterwards, also after failure.
bool fleet_plan_init(struct fleet_plan *plan, const struct fleet_settings *settings,
                     struct error *error);
bool fleet_plan_list_hosts(struct fleet_plan *plan, struct error *error);
void fleet_plan_fini(struct fleet_plan *plan);
