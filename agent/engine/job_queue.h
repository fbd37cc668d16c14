// The first-in, first-out queue of one pool's jobs. It takes jobs from the arrival process, and
// records how they end. It reads no clock and uses no fiber or connection. Times count from the
// start of the run, and the caller must already have passed each one to recorder_advance. Only one
// thread may use it.
#pragma once

#include "agent/engine/workload.h"

struct job_queue;

// The run and the recorder must outlive the queue.
struct job_queue *job_queue_new(const struct agent_run *run, const struct pool_layout *pool,
                                struct recorder *recorder);
void job_queue_free(struct job_queue *queue);

// Returns when job_queue_collect must be called next, or INT64_MAX for never. Finishing or taking a
// job may make that time earlier.
int64_t job_queue_next_ns(const struct job_queue *queue);
void job_queue_collect(struct job_queue *queue, int64_t now_ns);
// How many jobs could be taken now.
size_t job_queue_waiting(const struct job_queue *queue);

// Returns the next job for a connection that has been free since `free_since_ns`, or NULL if none
// is waiting. Each of the pool's connections may hold only one job at a time.
struct job *job_queue_take(struct job_queue *queue, uint32_t connection, int64_t free_since_ns,
                           int64_t now_ns);
// Returns a job whose connection broke before anything was committed. It goes to the front of the
// queue and keeps its inputs.
void job_queue_put_back(struct job_queue *queue, struct job *job, int64_t now_ns);
// Sets aside a job whose rows the server cannot reach. It waits without holding a connection, and
// is retried later; see parking.h.
void job_queue_park(struct job_queue *queue, struct job *job, int64_t now_ns);
// Returns a bit mask of the endpoints that failed to reach some rows and have not been seen to
// recover.
uint64_t job_queue_cut_off_endpoints(const struct job_queue *queue);
void job_queue_finish(struct job_queue *queue, struct job *job, enum attempt_outcome ending,
                      int64_t now_ns);
// Call this at the end of each second, before the recorder hands that second over.
void job_queue_end_second(struct job_queue *queue);

// In a --transactions run, returns whether the connection has begun or skipped all the transactions
// that it was to run. It then gets no more jobs.
bool job_queue_is_spent(const struct job_queue *queue, uint32_t connection);
// Returns false once the workload has run out of input data for this connection.
bool job_queue_has_inputs(const struct job_queue *queue, uint32_t connection);
// Notes that one more connection will take no further jobs. Once that is true of all of them, the
// drain no longer waits for the backlog, which nobody would run.
void job_queue_retire_connection(struct job_queue *queue);
// In a --transactions run, returns whether every connection has finished all its transactions.
bool job_queue_is_finished(const struct job_queue *queue);
// Whether every transaction that became due has ended.
bool job_queue_is_drained(const struct job_queue *queue);
// Call this when the measured interval ends. It records the transactions that are still open and,
// with --rate, the backlog of those that are due but have not begun.
void job_queue_count_open(struct job_queue *queue, int64_t now_ns);
// Records every open transaction as unfinished. Afterwards the queue takes no more work.
void job_queue_abandon(struct job_queue *queue, int64_t now_ns);
