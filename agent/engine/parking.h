// The jobs of one pool whose rows the server cannot reach, as when a worker of a cluster is down.
// They wait here and leave the connections to others. One at a time is tried again, with growing
// pauses, and all once one has got through. Nothing here reads a clock. One thread.
#pragma once

#include "agent/engine/layout.h"
#include "agent/engine/recorder.h"

// Others may read the fields.
struct parking {
    struct recorder *recorder;
    uint64_t room;
    uint32_t count;
    struct job *first;
    struct job *last;
    // Of the jobs that were ever parked and have not ended.
    uint32_t open_jobs;
    uint32_t open_writes;
    int64_t pause_ns; // 0 since one got through
    int64_t next_try_ns;
    uint64_t cut_off_endpoints; // a bit for each
};

void parking_init(struct parking *parking, struct recorder *recorder,
                  const struct pool_layout *pool);
void parking_add(struct parking *parking, struct job *job, int64_t now_ns);
// Whether new jobs must wait. Those under way can still be added.
bool parking_is_full(const struct parking *parking);
// How many may be taken at the recorder's time.
uint32_t parking_due(const struct parking *parking);
struct job *parking_take(struct parking *parking, uint32_t connection, int64_t now_ns);
// For a job that was_parked.
void parking_note_ending(struct parking *parking, const struct job *job,
                         enum attempt_outcome ending, int64_t now_ns);
