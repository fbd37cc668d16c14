// A driver carries out one group's run on this agent: it opens the connections, starts the loops,
// and reports their measurements. The link thread calls these functions, and none of them waits for
// the database. run.proto describes the sequence of messages.
#pragma once

#include "agent/engine/run_threads.h"
#include "agent/engine/workload.h"

struct driver;

// Copies and validates the command, and starts opening the connections. A RunReady report always
// follows, with an error if either step failed.
struct driver *driver_new(const Pb__PrepareRun *command, const struct workload *workload,
                          struct run_threads *threads, struct outbox *outbox);
void driver_start(struct driver *driver, const Pb__StartRun *command);
void driver_stop(struct driver *driver, const Pb__StopRun *command);
// Abandons the work in progress and waits for the loops to end. Returns false if the run was cut
// short and one of its statements could not be cancelled, so that it may still commit.
bool driver_free(struct driver *driver);
