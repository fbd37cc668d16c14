// The preflight checks everything that can be found wrong before any load is applied.
#pragma once

#include "controller/live/run_view.h"
#include "controller/run/testbed.h"
#include "journal.pb-c.h"

// Checks clocks, limits on open files and the servers' free connections. It then has every agent
// open its connections, and notes in the header which agents share a host with the database. On
// success the agents await StartRun; after failure, only testbed_close may follow. `view` shows the
// progress of the logins. A NULL `view` means a dry run, which changes nothing in the database.
bool preflight(const struct testbed *testbed, const struct run_settings *settings,
               Pb__Header *header, struct run_view *view, struct error *error);
// Does only the last step of the preflight: every agent opens its connections. An agent first
// abandons any run that it has begun.
bool preflight_prepare_agents(const struct testbed *testbed, Pb__Header *header,
                              struct run_view *view, struct error *error);
