// The fleet's own thread. It gathers the agents, notices those that fall silent or whose process
// ends, and releases them.
#pragma once

#include "controller/fleet/hub.h"

struct supervisor;

// Returns once every agent has joined. On failure or Ctrl-C, nothing is left running. The plan and
// the hub must outlive the supervisor.
struct supervisor *supervisor_start(const struct fleet_plan *plan, struct hub *hub,
                                    struct error *error);

// Releases the agents and ends those that it started.
void supervisor_stop(struct supervisor *supervisor);
