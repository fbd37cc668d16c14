#include "controller/dataset/schedule.h"

#include "common/clock.h"
#include "common/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_REST_NS (100 * NS_PER_MS)
#define NOT_FAILING INT64_MIN

enum {
    MAX_REST_DOUBLINGS = 5,
    // An attempt that outlasts the retry time meets a new outage, not the old one. But a job that
    // always brings the server down after an hour must not be tried for ever.
    MAX_LONG_FAILURES = 3,
};

struct job {
    uint64_t number;
    int64_t failing_since_ns;
    unsigned long_failures;
};

struct slot {
    size_t agent;
    bool busy;
    struct job job;
    int64_t started_ns;
    unsigned failures; // in a row
    uint64_t route;
    int64_t rest_until_ns;
};

struct schedule {
    struct slot *slots;
    size_t slot_count;
    bool *agent_lost;
    size_t agent_count;
    int64_t retry_for_ns;
    int64_t last_success_ns;
    uint64_t jobs;
    uint64_t next_job;
    uint64_t done;
    struct job *returned; // oldest first; they go before new jobs, so slot_count is room enough
    size_t returned_count;
};

struct schedule *schedule_new(const size_t *slot_agents, size_t slots, size_t agents,
                              int64_t retry_for_ns)
{
    struct schedule *schedule = memory_new(1, sizeof *schedule);
    schedule->slots = memory_new(slots, sizeof *schedule->slots);
    schedule->slot_count = slots;
    schedule->agent_lost = memory_new(agents, sizeof *schedule->agent_lost);
    schedule->agent_count = agents;
    schedule->retry_for_ns = retry_for_ns;
    schedule->last_success_ns = INT64_MIN;
    schedule->returned = memory_new(slots, sizeof *schedule->returned);
    for (size_t i = 0; i < slots; i++)
        schedule->slots[i] = (struct slot){.agent = slot_agents[i], .route = i};
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->slots);
    free(schedule->agent_lost);
    free(schedule->returned);
    free(schedule);
}

void schedule_begin(struct schedule *schedule, uint64_t jobs)
{
    assert(schedule_is_finished(schedule));
    schedule->jobs = jobs;
    schedule->next_job = schedule->done = 0;
}

bool schedule_is_finished(const struct schedule *schedule)
{
    return schedule->done == schedule->jobs;
}

static bool has_job(const struct schedule *schedule)
{
    return schedule->returned_count > 0 || schedule->next_job < schedule->jobs;
}

static struct job take_job(struct schedule *schedule)
{
    if (schedule->returned_count == 0)
        return (struct job){.number = schedule->next_job++, .failing_since_ns = NOT_FAILING};
    struct job oldest = schedule->returned[0];
    memmove(schedule->returned, schedule->returned + 1, --schedule->returned_count * sizeof oldest);
    return oldest;
}

bool schedule_assign(struct schedule *schedule, int64_t now_ns, struct assignment *assignment)
{
    if (!has_job(schedule))
        return false;
    struct slot *best = NULL;
    for (struct slot *slot = schedule->slots; slot < schedule->slots + schedule->slot_count; slot++)
        if (!slot->busy && slot->rest_until_ns <= now_ns &&
            (!best || slot->failures < best->failures))
            best = slot;
    if (!best)
        return false;
    best->busy = true;
    best->job = take_job(schedule);
    best->started_ns = now_ns;
    *assignment = (struct assignment){.slot = (size_t)(best - schedule->slots),
                                      .agent = best->agent,
                                      .job = best->job.number,
                                      .route = best->route};
    return true;
}

int64_t schedule_wake_ns(const struct schedule *schedule)
{
    int64_t wake_ns = INT64_MAX;
    for (size_t i = 0; has_job(schedule) && i < schedule->slot_count; i++)
        if (!schedule->slots[i].busy && schedule->slots[i].rest_until_ns < wake_ns)
            wake_ns = schedule->slots[i].rest_until_ns;
    return wake_ns;
}

void schedule_succeed(struct schedule *schedule, size_t slot, int64_t now_ns)
{
    assert(schedule->slots[slot].busy);
    schedule->slots[slot].busy = false;
    schedule->slots[slot].failures = 0;
    schedule->last_success_ns = now_ns;
    schedule->done++;
}

static void return_job(struct schedule *schedule, struct slot *slot)
{
    assert(slot->busy && schedule->returned_count < schedule->slot_count);
    slot->busy = false;
    schedule->returned[schedule->returned_count++] = slot->job;
}

void schedule_postpone(struct schedule *schedule, size_t slot)
{
    schedule->slots[slot].job.failing_since_ns = NOT_FAILING;
    return_job(schedule, &schedule->slots[slot]);
}

bool schedule_fail(struct schedule *schedule, size_t slot_index, int64_t now_ns)
{
    struct slot *slot = &schedule->slots[slot_index];
    struct job *job = &slot->job;
    bool was_long = now_ns - slot->started_ns > schedule->retry_for_ns;
    job->long_failures += was_long;
    if (was_long || job->failing_since_ns == NOT_FAILING ||
        job->failing_since_ns < schedule->last_success_ns)
        job->failing_since_ns = now_ns;
    unsigned doublings = slot->failures < MAX_REST_DOUBLINGS ? slot->failures : MAX_REST_DOUBLINGS;
    slot->rest_until_ns = now_ns + (FIRST_REST_NS << doublings);
    slot->failures++;
    slot->route++;
    return_job(schedule, slot);
    return now_ns - job->failing_since_ns < schedule->retry_for_ns &&
           job->long_failures <= MAX_LONG_FAILURES;
}

// The next agent after `agent` that is not lost; `agent` itself if there is no other.
static size_t next_living(const struct schedule *schedule, size_t agent)
{
    for (size_t i = 1; i < schedule->agent_count; i++)
        if (!schedule->agent_lost[(agent + i) % schedule->agent_count])
            return (agent + i) % schedule->agent_count;
    return agent;
}

bool schedule_lose_agent(struct schedule *schedule, size_t agent)
{
    schedule->agent_lost[agent] = true;
    size_t heir = agent;
    if (next_living(schedule, heir) == agent)
        return false;
    for (size_t i = 0; i < schedule->slot_count; i++) {
        struct slot *slot = &schedule->slots[i];
        if (slot->agent != agent)
            continue;
        if (slot->busy)
            return_job(schedule, slot);
        heir = next_living(schedule, heir);
        *slot = (struct slot){.agent = heir, .route = slot->route};
    }
    return true;
}
