// Holds those of a pool's jobs whose rows the server cannot reach, as when one worker node of a
// cluster is down. Parked jobs hold no connection, so other jobs can still run. It works like a
// circuit breaker: one job at a time is retried, with exponential backoff, and all are released
// once one succeeds. Nothing here reads a clock. Only one thread may use it.
#pragma once

#include "agent/engine/layout.h"
#include "agent/engine/recorder.h"

// Other modules may read the fields, but not change them.
struct parking {
    struct recorder *recorder;
    uint64_t room;
    uint32_t count;
    struct job *first;
    struct job *last;
    // These count the jobs that have been parked at some time and have not ended yet.
    uint32_t open_jobs;
    uint32_t open_writes;
    int64_t pause_ns; // the current backoff; 0 once a retried job has succeeded
    int64_t next_try_ns;
    uint64_t cut_off_endpoints; // a bit mask of the endpoints that cannot reach some of their rows
};

void parking_init(struct parking *parking, struct recorder *recorder,
                  const struct pool_layout *pool);
void parking_add(struct parking *parking, struct job *job, int64_t now_ns);
// Returns whether so many jobs are parked that no new ones should begin. Jobs that are already
// running can still be parked.
bool parking_is_full(const struct parking *parking);
// Returns how many parked jobs may be retried now, by the recorder's time.
uint32_t parking_due(const struct parking *parking);
struct job *parking_take(struct parking *parking, uint32_t connection, int64_t now_ns);
// Call this when a job that has `was_parked` set ends.
void parking_note_ending(struct parking *parking, const struct job *job,
                         enum attempt_outcome ending, int64_t now_ns);
