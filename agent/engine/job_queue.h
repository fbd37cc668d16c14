// The jobs of one pool, first come first served. It takes them from the arrivals and records what
// happened; it has no clock, fiber or connection. Times count from the start of the run and must
// have been given to recorder_advance. One thread.
#pragma once

#include "agent/engine/workload.h"

struct job_queue;

// Borrows the run and the recorder.
struct job_queue *job_queue_new(const struct agent_run *run, const struct pool_layout *pool,
                                struct recorder *recorder);
void job_queue_free(struct job_queue *queue);

// When to call job_queue_collect next; INT64_MAX for never. Finishing or taking a job may bring it
// closer.
int64_t job_queue_next_ns(const struct job_queue *queue);
void job_queue_collect(struct job_queue *queue, int64_t now_ns);
// How many jobs could be taken now.
size_t job_queue_waiting(const struct job_queue *queue);

// The next job for a connection that has been free since `free_since_ns`, or NULL. No more jobs
// may be out at once than the pool has connections.
struct job *job_queue_take(struct job_queue *queue, uint32_t connection, int64_t free_since_ns,
                           int64_t now_ns);
// The job lost its connection and nothing was committed: it goes first, with the same inputs.
void job_queue_put_back(struct job_queue *queue, struct job *job, int64_t now_ns);
// The server cannot reach the job's rows. It waits without a connection, and is then taken again.
void job_queue_park(struct job_queue *queue, struct job *job, int64_t now_ns);
// A bit for each endpoint that has not been seen to reach such rows since.
uint64_t job_queue_cut_off_endpoints(const struct job_queue *queue);
void job_queue_finish(struct job_queue *queue, struct job *job, enum attempt_outcome ending,
                      int64_t now_ns);
// Call before the recorder's second is read.
void job_queue_end_second(struct job_queue *queue);

// Whether the connection has begun or skipped all of its transactions_per_unit. It gets no more.
bool job_queue_is_spent(const struct job_queue *queue, uint32_t connection);
// False once the workload has nothing left for the connection to do.
bool job_queue_has_inputs(const struct job_queue *queue, uint32_t connection);
// One connection takes no more jobs. Once none does, the drain does not wait for the backlog.
void job_queue_retire_connection(struct job_queue *queue);
// Whether every connection has also ended them.
bool job_queue_is_finished(const struct job_queue *queue);
// Whether every transaction that became due has ended.
bool job_queue_is_drained(const struct job_queue *queue);
// Records the transactions that are open as the measured interval ends, and a rate's backlog.
void job_queue_count_open(struct job_queue *queue, int64_t now_ns);
// Records every open transaction as unfinished. Afterwards the queue takes no more work.
void job_queue_abandon(struct job_queue *queue, int64_t now_ns);
