// An agent's part of a run: connections and measurements, on loops of its own.
// The link thread calls these; none of them waits for the database. run.proto has the sequence.
#pragma once

#include "agent/engine/workload.h"

struct driver;

// Copies and validates the command, and opens the connections. RunReady follows in any case.
struct driver *driver_new(const Pb__PrepareRun *command, const struct workload *workload,
                          struct outbox *outbox);
void driver_start(struct driver *driver, const Pb__StartRun *command);
// Takes the controller's latest estimate of our clock; see run_clock.h.
void driver_correct_clock(struct driver *driver, int64_t offset_ns, int64_t uncertainty_ns);
void driver_stop(struct driver *driver, const Pb__StopRun *command);
// Abandons whatever is under way and joins the loops.
// False if a run was cut short, and a statement of it may yet commit.
bool driver_free(struct driver *driver);
