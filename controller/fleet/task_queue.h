// Decides which agent runs which job, and when a failed job is retried. It uses no sockets or
// clocks. A slot stands for one database connection on one agent. It runs one job at a time, and
// takes the next as soon as it is free.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct task_queue;

// `slot_agents[i]` is the agent that owns slot i. A failing job is retried for up to
// `retry_for_ns`.
struct task_queue *task_queue_new(const size_t *slot_agents, size_t slots, size_t agents,
                                  int64_t retry_for_ns);
void task_queue_free(struct task_queue *queue);

// Starts a new set of jobs, numbered from 0. The previous set must be finished.
void task_queue_begin(struct task_queue *queue, uint64_t jobs);
bool task_queue_is_finished(const struct task_queue *queue);

struct assignment {
    size_t slot;
    size_t agent;
    uint64_t job;
    // A number for choosing the endpoint. It differs between slots, and changes after each failure.
    uint64_t route;
};

// False when nothing can start now.
bool task_queue_assign(struct task_queue *queue, int64_t now_ns, struct assignment *assignment);
// Returns when a slot's backoff ends, so that task_queue_assign may succeed even though no job has
// ended. Returns INT64_MAX for never.
int64_t task_queue_wake_ns(const struct task_queue *queue);

// Every assignment must be ended by one of the next three functions, unless its agent is lost.
void task_queue_succeed(struct task_queue *queue, size_t slot, int64_t now_ns);
// Puts the job back in the queue, without counting the attempt as a failure.
void task_queue_postpone(struct task_queue *queue, size_t slot);
// Puts the job back in the queue, and makes the slot back off. Returns false once the time for
// retries has run out.
bool task_queue_fail(struct task_queue *queue, size_t slot, int64_t now_ns);

// Gives a lost agent's jobs and slots to the other agents. Returns false if none is left.
bool task_queue_lose_agent(struct task_queue *queue, size_t agent);
