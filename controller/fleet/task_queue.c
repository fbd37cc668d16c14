#include "controller/fleet/task_queue.h"

#include "common/base/clock.h"
#include "common/base/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_REST_NS (100 * NS_PER_MS)
#define NOT_FAILING INT64_MIN

enum {
    MAX_REST_DOUBLINGS = 5,
    // If an attempt runs for longer than the retry time before it fails, that counts as a new
    // outage, and the retry time starts again. This limits how often, so that a job that always
    // crashes the server after an hour is not retried for ever.
    MAX_LONG_FAILURES = 3,
};

struct queued_job {
    uint64_t number;
    int64_t failing_since_ns;
    unsigned long_failures;
};

struct task_slot {
    size_t agent;
    bool busy;
    struct queued_job job;
    int64_t started_ns;
    unsigned failures; // consecutive failures
    uint64_t route;
    int64_t rest_until_ns;
};

struct task_queue {
    struct task_slot *slots;
    size_t slot_count;
    bool *agent_lost;
    size_t agent_count;
    int64_t retry_for_ns;
    int64_t last_success_ns;
    uint64_t jobs;
    uint64_t next_job;
    uint64_t done;
    // The jobs to retry, oldest first. They are assigned before new jobs, so there are never more
    // than slot_count of them.
    struct queued_job *returned;
    size_t returned_count;
};

struct task_queue *task_queue_new(const size_t *slot_agents, size_t slots, size_t agents,
                                  int64_t retry_for_ns)
{
    struct task_queue *queue = memory_new(1, sizeof *queue);
    queue->slots = memory_new(slots, sizeof *queue->slots);
    queue->slot_count = slots;
    queue->agent_lost = memory_new(agents, sizeof *queue->agent_lost);
    queue->agent_count = agents;
    queue->retry_for_ns = retry_for_ns;
    queue->last_success_ns = INT64_MIN;
    queue->returned = memory_new(slots, sizeof *queue->returned);
    for (size_t i = 0; i < slots; i++)
        queue->slots[i] = (struct task_slot){.agent = slot_agents[i], .route = i};
    return queue;
}

void task_queue_free(struct task_queue *queue)
{
    free(queue->slots);
    free(queue->agent_lost);
    free(queue->returned);
    free(queue);
}

void task_queue_begin(struct task_queue *queue, uint64_t jobs)
{
    assert(task_queue_is_finished(queue));
    queue->jobs = jobs;
    queue->next_job = queue->done = 0;
}

bool task_queue_is_finished(const struct task_queue *queue)
{
    return queue->done == queue->jobs;
}

static bool has_job(const struct task_queue *queue)
{
    return queue->returned_count > 0 || queue->next_job < queue->jobs;
}

static struct queued_job take_job(struct task_queue *queue)
{
    if (queue->returned_count == 0)
        return (struct queued_job){.number = queue->next_job++, .failing_since_ns = NOT_FAILING};
    struct queued_job oldest = queue->returned[0];
    memmove(queue->returned, queue->returned + 1, --queue->returned_count * sizeof oldest);
    return oldest;
}

bool task_queue_assign(struct task_queue *queue, int64_t now_ns, struct assignment *assignment)
{
    if (!has_job(queue))
        return false;
    struct task_slot *best = NULL;
    for (struct task_slot *slot = queue->slots; slot < queue->slots + queue->slot_count; slot++)
        if (!slot->busy && slot->rest_until_ns <= now_ns &&
            (!best || slot->failures < best->failures))
            best = slot;
    if (!best)
        return false;
    best->busy = true;
    best->job = take_job(queue);
    best->started_ns = now_ns;
    *assignment = (struct assignment){.slot = (size_t)(best - queue->slots),
                                      .agent = best->agent,
                                      .job = best->job.number,
                                      .route = best->route};
    return true;
}

int64_t task_queue_wake_ns(const struct task_queue *queue)
{
    int64_t wake_ns = INT64_MAX;
    for (size_t i = 0; has_job(queue) && i < queue->slot_count; i++)
        if (!queue->slots[i].busy && queue->slots[i].rest_until_ns < wake_ns)
            wake_ns = queue->slots[i].rest_until_ns;
    return wake_ns;
}

void task_queue_succeed(struct task_queue *queue, size_t slot, int64_t now_ns)
{
    assert(queue->slots[slot].busy);
    queue->slots[slot].busy = false;
    queue->slots[slot].failures = 0;
    queue->last_success_ns = now_ns;
    queue->done++;
}

static void return_job(struct task_queue *queue, struct task_slot *slot)
{
    assert(slot->busy && queue->returned_count < queue->slot_count);
    slot->busy = false;
    queue->returned[queue->returned_count++] = slot->job;
}

void task_queue_postpone(struct task_queue *queue, size_t slot)
{
    queue->slots[slot].job.failing_since_ns = NOT_FAILING;
    return_job(queue, &queue->slots[slot]);
}

bool task_queue_fail(struct task_queue *queue, size_t slot_index, int64_t now_ns)
{
    struct task_slot *slot = &queue->slots[slot_index];
    struct queued_job *job = &slot->job;
    bool was_long = now_ns - slot->started_ns > queue->retry_for_ns;
    job->long_failures += was_long;
    if (was_long || job->failing_since_ns == NOT_FAILING ||
        job->failing_since_ns < queue->last_success_ns)
        job->failing_since_ns = now_ns;
    unsigned doublings = slot->failures < MAX_REST_DOUBLINGS ? slot->failures : MAX_REST_DOUBLINGS;
    slot->rest_until_ns = now_ns + (FIRST_REST_NS << doublings);
    slot->failures++;
    slot->route++;
    return_job(queue, slot);
    return now_ns - job->failing_since_ns < queue->retry_for_ns &&
           job->long_failures <= MAX_LONG_FAILURES;
}

// The next agent after `agent` that is not lost; `agent` itself if there is no other.
static size_t next_living(const struct task_queue *queue, size_t agent)
{
    for (size_t i = 1; i < queue->agent_count; i++)
        if (!queue->agent_lost[(agent + i) % queue->agent_count])
            return (agent + i) % queue->agent_count;
    return agent;
}

bool task_queue_lose_agent(struct task_queue *queue, size_t agent)
{
    queue->agent_lost[agent] = true;
    size_t heir = agent;
    if (next_living(queue, heir) == agent)
        return false;
    for (size_t i = 0; i < queue->slot_count; i++) {
        struct task_slot *slot = &queue->slots[i];
        if (slot->agent != agent)
            continue;
        if (slot->busy)
            return_job(queue, slot);
        heir = next_living(queue, heir);
        *slot = (struct task_slot){.agent = heir, .route = slot->route};
    }
    return true;
}
