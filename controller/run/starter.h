// Carries out the agreement of start.h over the fleet's link.
#pragma once

#include "controller/live/run_view.h"
#include "controller/run/testbed.h"
#include "journal.pb-c.h"

// Call this after the preflight. On success, every agent with a share of the work starts at
// `*start_ns` on the controller's monotonic clock, and the header holds that moment as a date. No
// report of the new run has been read yet.
bool starter_start_agents(const struct testbed *testbed, Pb__Header *header, struct run_view *view,
                          const struct fleet_settings *settings, int64_t *start_ns,
                          struct error *error);
