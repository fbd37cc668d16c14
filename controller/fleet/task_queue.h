// Decides which agent does which job and when to try again, without sockets or clocks. A slot is
// one connection's worth of work on an agent; it takes the next job as soon as it is free.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct task_queue;

// `slot_agents` gives each slot's agent. Failing jobs are tried for `retry_for_ns`.
struct task_queue *task_queue_new(const size_t *slot_agents, size_t slots, size_t agents,
                                  int64_t retry_for_ns);
void task_queue_free(struct task_queue *queue);

// Jobs are numbered from 0. The jobs before must be finished.
void task_queue_begin(struct task_queue *queue, uint64_t jobs);
bool task_queue_is_finished(const struct task_queue *queue);

struct assignment {
    size_t slot;
    size_t agent;
    uint64_t job;
    uint64_t route; // differs between slots and after each failure: for choosing an endpoint
};

// False when nothing can start now.
bool task_queue_assign(struct task_queue *queue, int64_t now_ns, struct assignment *assignment);
// When task_queue_assign may succeed although no job has ended; INT64_MAX for never.
int64_t task_queue_wake_ns(const struct task_queue *queue);

// One of these three ends each assignment, unless its agent is lost.
void task_queue_succeed(struct task_queue *queue, size_t slot, int64_t now_ns);
// Offers the job again, without holding this attempt against it.
void task_queue_postpone(struct task_queue *queue, size_t slot);
// Offers the job again and rests the slot. False once it is time to give up.
bool task_queue_fail(struct task_queue *queue, size_t slot, int64_t now_ns);

// The others take over its jobs and slots. False if there are no others.
bool task_queue_lose_agent(struct task_queue *queue, size_t agent);
