// Builds a run's header, which describes the run as planned and is the first record of its journal.
#pragma once

#include "controller/run/testbed.h"
#include "journal.pb-c.h"

// Plans a run, and returns its header, which lives in the arena and points into the testbed. It
// returns NULL, with an error, if the settings are wrong.
Pb__Header *header_plan(const struct testbed *testbed, const struct run_settings *settings,
                        const struct invocation *invocation, struct arena *arena,
                        struct error *error);

// The subfolders of a result folder that hold the copies of events' SQL, and each group's own
// files.
#define EVENTS_FOLDER "events"
#define GROUPS_FOLDER "groups"
