// The fleet's background thread. It waits for the agents to join, detects those whose heartbeat
// stops or whose process ends, and releases them at the end.
#pragma once

#include "controller/fleet/hub.h"

struct supervisor;

// Returns once every agent has joined or failed, and succeeds if at least one has joined. Those
// that failed are marked MEMBER_LOST without an event, and their processes have ended. If the user
// starts the agents, it stops waiting for missing ones only once --min-agents have joined.
//
// After a failure or Ctrl-C, nothing is left running, and the reason why each host failed has been
// logged or put in the error. The plan and the hub must outlive the supervisor.
struct supervisor *supervisor_start(const struct fleet_plan *plan, struct hub *hub,
                                    struct error *error);

// NULL for a member that joined. Otherwise a clause to follow its name, such as "did not start: ssh
// exited with status 255", with the host's last lines of output below it. It lasts as long as the
// supervisor. start_failures.h logs such clauses.
const char *supervisor_start_failure(const struct supervisor *supervisor, size_t member);

// Releases the agents and ends those that it started.
void supervisor_stop(struct supervisor *supervisor);
