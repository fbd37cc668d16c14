// The fleet's own thread. It gathers the agents, notices those that fall silent or whose process
// ends, and sees them off.
#pragma once

#include "controller/fleet/hub.h"

struct keeper;

// Returns once every agent has joined. On failure or Ctrl-C, nothing is left running. The plan and
// the hub must outlive the keeper.
struct keeper *keeper_start(const struct fleet_plan *plan, struct hub *hub, struct error *error);
// Releases the agents and ends those that it started.
void keeper_stop(struct keeper *keeper);
