// An agent's part of one group of a run: connections and measurements.
// The link thread calls these; none of them waits for the database. run.proto has the sequence.
#pragma once

#include "agent/engine/run_threads.h"
#include "agent/engine/workload.h"

struct driver;

// Copies and validates the command, and opens the connections. RunReady follows in any case.
struct driver *driver_new(const Pb__PrepareRun *command, const struct workload *workload,
                          struct run_threads *threads, struct outbox *outbox);
void driver_start(struct driver *driver, const Pb__StartRun *command);
void driver_stop(struct driver *driver, const Pb__StopRun *command);
// Abandons whatever is under way and waits for its loops.
// False if a run was cut short, and a statement of it may yet commit.
bool driver_free(struct driver *driver);
