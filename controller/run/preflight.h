// Everything that can be known to be wrong before any load is applied.
#pragma once

#include "controller/live/run_view.h"
#include "controller/run/testbed.h"
#include "journal.pb-c.h"

// Checks clocks, descriptor limits and spare connections, then has every agent open its
// connections, and notes in the header which share a host with the database. On success the agents
// await StartRun; after failure they are fit only for testbed_close. The view counts the logins.
// Without a view it is a rehearsal, which changes nothing in the database.
bool preflight(const struct testbed *testbed, const struct run_settings *settings,
               Pb__Header *header, struct run_view *view, struct error *error);
// Does only the last step of the preflight: every agent opens its connections. An agent first
// abandons any run that it has begun.
bool preflight_prepare_agents(const struct testbed *testbed, Pb__Header *header,
                              struct run_view *view, struct error *error);
