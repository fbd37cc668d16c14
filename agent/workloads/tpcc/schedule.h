// The terminals of one pool and the work that they are waiting for, first come first served. It
// decides what runs next and records what happened; it has no clock, fiber or connection. Times
// count from the start of the run and must have been given to recorder_advance. One thread.
#pragma once

#include "agent/engine/layout.h"
#include "agent/engine/recorder.h"

struct schedule;

// Borrows the workload and the recorder.
struct schedule *schedule_new(const Pb__Workload *workload, const struct pool_layout *pool,
                              struct recorder *recorder);
void schedule_free(struct schedule *schedule);

// When to call schedule_collect next; INT64_MAX for never. Finishing or taking a job may bring it
// closer.
int64_t schedule_next_ns(const struct schedule *schedule);
// Queues the terminals that are due. A Delivery is queued in its terminal's place (2.7.2.1).
void schedule_collect(struct schedule *schedule, int64_t now_ns);
// How many jobs could be taken now.
size_t schedule_waiting(const struct schedule *schedule);

// The next job for a connection that has been free since `free_since_ns`, or NULL. No more jobs
// may be out at once than the pool has connections.
struct job *schedule_take(struct schedule *schedule, int64_t free_since_ns, int64_t now_ns);
// The job lost its connection and nothing was committed: it goes first, with the same inputs.
void schedule_put_back(struct schedule *schedule, struct job *job, int64_t now_ns);
void schedule_finish(struct schedule *schedule, struct job *job, enum job_ending ending,
                     int64_t now_ns);

// Whether every transaction that became due has ended.
bool schedule_is_drained(const struct schedule *schedule);
// Records the transactions that are open as the measured interval ends.
void schedule_count_open(struct schedule *schedule, int64_t now_ns);
// Records every open transaction as unfinished. Afterwards the schedule can only be freed.
void schedule_abandon(struct schedule *schedule, int64_t now_ns);
