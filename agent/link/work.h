// The tasks and runs of one job: hands each command to whatever carries it out. The link thread.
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

// False for a command that makes no sense.
bool work_obey(struct work *work, const ProtobufCBinaryData *packed_command, struct error *error);
// Passes an accepted reply's estimate of our clock on to the run, if there is one.
void work_correct_clock(struct work *work, const Pb__Reply *reply);
// Moves new reports to the backlog. False if one cannot be sent.
bool work_collect(struct work *work, struct backlog *backlog, struct error *error);
