// The tasks and runs of one job. It passes each of the controller's commands to the module that
// carries it out. Only the link thread uses it.
#pragma once

#include "agent/engine/outbox.h"
#include "agent/engine/run_threads.h"
#include "common/base/error.h"

struct work {
    struct outbox *outbox;
    struct tasks *tasks;
    struct run_threads threads;
    size_t driver_count; // one for each group of the run; 0 between runs
    size_t finished_count;
    struct driver *drivers[MAX_GROUPS];
    bool is_running; // from StartRun to RunFinished
};

void work_init(struct work *work, unsigned max_loops);
// Abandons whatever is under way.
void work_fini(struct work *work);

// Carries out one packed command. Returns false if the command is invalid.
bool work_obey(struct work *work, const ProtobufCBinaryData *packed_command, struct error *error);
// Passes the controller's latest estimate of this agent's clock offset to the current run, if there
// is one.
void work_correct_clock(struct work *work, const Pb__Reply *reply);
// Moves new reports from the outbox to the backlog that is sent to the controller. Returns false if
// one of them is too large to send.
bool work_collect(struct work *work, struct backlog *backlog, struct error *error);
