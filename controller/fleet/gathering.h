// The wait for a job's agents: its progress lines, its deadlines, and why each agent that is given
// up did not join. The supervisor's thread calls these.
#pragma once

#include "controller/fleet/hub.h"
#include "controller/launch/launch.h"

struct gathering;

// The arguments must outlive the gathering, except that the launch is not needed once it is over.
struct gathering *gathering_new(const struct fleet_plan *plan, struct hub *hub,
                                struct launch *launch);
void gathering_free(struct gathering *gathering);

// Gives up a host whose process has ended, with the arguments of a launch_watcher.
void gathering_take_end(struct gathering *gathering, size_t host, const char *how,
                        const char *output);
// Call after each step of the launch, with its result, until the membership is working. False means
// that the job cannot start; the causes of the hosts that failed are then logged or in the error.
bool gathering_review(struct gathering *gathering, bool has_progressed, struct error *error);
// As supervisor_start_failure. Any thread may call it once the gathering is over.
const char *gathering_failure(const struct gathering *gathering, size_t member);
