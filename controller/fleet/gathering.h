// Waits for a job's agents to join. It prints the progress, enforces the deadlines, and records why
// each agent that failed did not join. The supervisor's thread calls these functions.
#pragma once

#include "controller/fleet/hub.h"
#include "controller/launch/launch.h"

struct gathering;

// The plan and the hub must outlive the gathering. The launch is needed only until every agent has
// joined or failed.
struct gathering *gathering_new(const struct fleet_plan *plan, struct hub *hub,
                                struct launch *launch);
void gathering_free(struct gathering *gathering);

// Records that a host has failed because its process ended. The arguments are those of a
// launch_watcher's `on_end`.
void gathering_take_end(struct gathering *gathering, size_t host, const char *how,
                        const char *output);
// Call this after each launch_step, with that step's result, until the membership is in its working
// phase. Returns false if the job cannot start. The reason why each host failed has then been
// logged or put in the error.
bool gathering_review(struct gathering *gathering, bool has_progressed, struct error *error);
// Returns why a member did not join, as supervisor_start_failure does. Any thread may call it once
// the gathering is over.
const char *gathering_failure(const struct gathering *gathering, size_t member);
