// Decides which agent does which job and when to try again, without sockets or clocks. A slot is
// one connection's worth of work on an agent; it takes the next job as soon as it is free.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct schedule;

// `slot_agents` gives each slot's agent. Failing jobs are tried for `retry_for_ns`.
struct schedule *schedule_new(const size_t *slot_agents, size_t slots, size_t agents,
                              int64_t retry_for_ns);
void schedule_free(struct schedule *schedule);

// Jobs are numbered from 0. The jobs before must be finished.
void schedule_begin(struct schedule *schedule, uint64_t jobs);
bool schedule_is_finished(const struct schedule *schedule);

struct assignment {
    size_t slot;
    size_t agent;
    uint64_t job;
    uint64_t route; // differs between slots and after each failure: for choosing an endpoint
};

// False when nothing can start now.
bool schedule_assign(struct schedule *schedule, int64_t now_ns, struct assignment *assignment);
// When schedule_assign may succeed although no job has ended; INT64_MAX for never.
int64_t schedule_wake_ns(const struct schedule *schedule);

// One of these three ends each assignment, unless its agent is lost.
void schedule_succeed(struct schedule *schedule, size_t slot, int64_t now_ns);
// Offers the job again, without holding this attempt against it.
void schedule_postpone(struct schedule *schedule, size_t slot);
// Offers the job again and rests the slot. False once it is time to give up.
bool schedule_fail(struct schedule *schedule, size_t slot, int64_t now_ns);

// The others take over its jobs and slots. False if there are no others.
bool schedule_lose_agent(struct schedule *schedule, size_t agent);
