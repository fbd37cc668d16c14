// Carries out the agreement of start.h over the fleet's link.
#pragma once

#include "controller/live/run_view.h"
#include "controller/run/testbed.h"
#include "journal.pb-c.h"

// Follows the preflight. On success every agent with units starts at `*start_ns` on our monotonic
// clock, which the header then holds as a date, and no report of that run has been taken.
bool starter_start_agents(const struct testbed *testbed, Pb__Header *header, struct run_view *view,
                          const struct fleet_settings *settings, int64_t *start_ns,
                          struct error *error);
