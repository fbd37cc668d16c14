// The fleet's own thread. It gathers the agents, notices those that fall silent or whose process
// ends, and releases them.
#pragma once

#include "controller/fleet/hub.h"

struct supervisor;

// Returns once every agent has joined or been given up, and succeeds if any has joined. The places
// of the others are MEMBER_LOST without an event, and their processes have ended. Agents that the
// user starts are given up only if --min-agents of them are present.
// On failure or Ctrl-C, nothing is left running, and each host's cause is logged or in the error.
// The plan and the hub must outlive the supervisor.
struct supervisor *supervisor_start(const struct fleet_plan *plan, struct hub *hub,
                                    struct error *error);

// NULL for a member that joined. Otherwise a clause to follow its name, such as "did not start: ssh
// exited with status 255", with the host's last lines of output below it. It lasts as long as the
// supervisor. start_failures.h logs such clauses.
const char *supervisor_start_failure(const struct supervisor *supervisor, size_t member);

// Releases the agents and ends those that it started.
void supervisor_stop(struct supervisor *supervisor);
