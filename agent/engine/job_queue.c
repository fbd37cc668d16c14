#include "agent/engine/job_queue.h"

#include "agent/engine/parking.h"
#include "agent/engine/rate_arrivals.h"

#include <stdlib.h>
#include <sys/param.h>

struct job_queue {
    const struct workload *workload;
    void *state; // the workload's own state for this pool
    struct arrivals *arrivals;
    struct recorder *recorder;

    // How many transactions of a --transactions run are still to be begun or skipped. In other runs
    // these start at UINT64_MAX, and so never reach 0.
    uint64_t left;
    uint64_t *left_by_connection;
    uint32_t serving_connections;

    struct job *spare_jobs;
    uint32_t open_jobs;
    struct job *put_back; // the jobs that lost their connection and must run again, oldest first
    uint32_t put_back_count;
    struct parking parking;
    uint32_t job_count; // the jobs allocated: one for each connection, and more if some were parked
    struct job **jobs;
};

static void add_spare_job(struct job_queue *queue)
{
    struct job *job = memory_new(1, sizeof *job);
    job->transaction = memory_new(1, queue->workload->transaction_bytes);
    job->next = queue->spare_jobs;
    queue->spare_jobs = job;
    queue->jobs = memory_resize(queue->jobs, queue->job_count + 1, sizeof(struct job *));
    queue->jobs[queue->job_count++] = job;
}

struct job_queue *job_queue_new(const struct agent_run *run, const struct pool_layout *pool,
                                struct recorder *recorder)
{
    const struct workload *workload = run->workload;
    struct job_queue *queue = memory_new(1, sizeof *queue);
    queue->workload = workload;
    queue->recorder = recorder;
    queue->state = workload->state_new(run, pool, recorder);
    struct job_source source = {workload->draw, queue->state, workload->note_skipped};
    if (run->settings->rate)
        queue->arrivals = rate_arrivals_new(source, run->settings, pool, recorder);
    else if (workload->own_arrivals)
        queue->arrivals = workload->own_arrivals(queue->state);
    if (!queue->arrivals)
        queue->arrivals = arrivals_back_to_back(source, pool->connections, recorder);

    uint64_t each = run->settings->transactions_per_unit;
    queue->left = each ? each * pool->connections : UINT64_MAX;
    queue->serving_connections = pool->connections;
    queue->left_by_connection = memory_new(pool->connections, sizeof(uint64_t));
    for (uint32_t index = 0; index < pool->connections; index++)
        queue->left_by_connection[index] = each ? each : UINT64_MAX;

    parking_init(&queue->parking, recorder, pool);
    while (queue->job_count < pool->connections)
        add_spare_job(queue);
    return queue;
}

void job_queue_free(struct job_queue *queue)
{
    queue->arrivals->free(queue->arrivals);
    queue->workload->state_free(queue->state);
    for (uint32_t index = 0; index < queue->job_count; index++) {
        free(queue->jobs[index]->transaction);
        free(queue->jobs[index]);
    }
    free(queue->jobs);
    free(queue->left_by_connection);
    free(queue);
}

int64_t job_queue_next_ns(const struct job_queue *queue)
{
    int64_t next_ns =
        queue->arrivals->next_ns ? queue->arrivals->next_ns(queue->arrivals) : INT64_MAX;
    return next_ns < queue->recorder->end_ns ? next_ns : INT64_MAX;
}

void job_queue_collect(struct job_queue *queue, int64_t now_ns)
{
    if (queue->arrivals->collect)
        queue->arrivals->collect(queue->arrivals, now_ns);
}

size_t job_queue_waiting(const struct job_queue *queue)
{
    size_t waiting = queue->arrivals->waiting(queue->arrivals);
    size_t again = queue->put_back_count;
    if (queue->parking.count > 0) {
        again += parking_due(&queue->parking);
        waiting = parking_is_full(&queue->parking) ? 0 : waiting;
    }
    return again + MIN(waiting, queue->left);
}

bool job_queue_is_spent(const struct job_queue *queue, uint32_t connection)
{
    return queue->left_by_connection[connection] == 0;
}

bool job_queue_has_inputs(const struct job_queue *queue, uint32_t connection)
{
    return !queue->workload->has_inputs || queue->workload->has_inputs(queue->state, connection);
}

void job_queue_retire_connection(struct job_queue *queue)
{
    queue->serving_connections--;
}

bool job_queue_is_finished(const struct job_queue *queue)
{
    return queue->left == 0 && queue->open_jobs == 0;
}

static void spend(struct job_queue *queue, uint32_t connection, uint64_t count)
{
    queue->left -= count;
    queue->left_by_connection[connection] -= count;
}

static void skip_stale(struct job_queue *queue, uint32_t connection, int64_t now_ns)
{
    uint64_t most = queue->left_by_connection[connection];
    if (!queue->arrivals->skip_stale || most == 0)
        return;
    spend(queue, connection,
          queue->arrivals->skip_stale(queue->arrivals, connection, most, now_ns));
    queue->recorder->interval->finished_units += job_queue_is_spent(queue, connection);
}

static struct job *take_put_back(struct job_queue *queue, uint32_t connection,
                                 int64_t free_since_ns)
{
    struct job *job = queue->put_back;
    queue->put_back = job->next;
    queue->put_back_count--;
    job->connection = connection;
    job->retries++;
    job->parts_ns[PART_CONNECTION_WAIT] += MAX(free_since_ns - job->put_back_ns, 0);
    return job;
}

struct job *job_queue_take(struct job_queue *queue, uint32_t connection, int64_t free_since_ns,
                           int64_t now_ns)
{
    if (queue->put_back)
        return take_put_back(queue, connection, free_since_ns);
    if (queue->parking.count > 0 && parking_due(&queue->parking) > 0)
        return parking_take(&queue->parking, connection, now_ns);
    skip_stale(queue, connection, now_ns);
    if (job_queue_is_spent(queue, connection) || job_queue_waiting(queue) == 0)
        return NULL;
    spend(queue, connection, 1);
    if (!queue->spare_jobs)
        add_spare_job(queue);
    struct job *job = queue->spare_jobs;
    queue->spare_jobs = job->next;
    queue->open_jobs++;
    *job = (struct job){.transaction = job->transaction,
                        .connection = connection,
                        .began_ns = now_ns,
                        .is_open = true};
    queue->arrivals->take(queue->arrivals, job, free_since_ns, now_ns);
    return job;
}

void job_queue_put_back(struct job_queue *queue, struct job *job, int64_t now_ns)
{
    struct job **place = &queue->put_back;
    while (*place && (*place)->due_ns < job->due_ns)
        place = &(*place)->next;
    job->put_back_ns = now_ns;
    job->next = *place;
    *place = job;
    queue->put_back_count++;
}

void job_queue_park(struct job_queue *queue, struct job *job, int64_t now_ns)
{
    parking_add(&queue->parking, job, now_ns);
}

uint64_t job_queue_cut_off_endpoints(const struct job_queue *queue)
{
    return queue->parking.cut_off_endpoints;
}

void job_queue_finish(struct job_queue *queue, struct job *job, enum attempt_outcome ending,
                      int64_t now_ns)
{
    recorder_count_ending(queue->recorder, job, ending, now_ns);
    if (job->was_parked)
        parking_note_ending(&queue->parking, job, ending, now_ns);
    queue->workload->note_ending(queue->state, job, ending, now_ns);
    if (queue->arrivals->note_ending)
        queue->arrivals->note_ending(queue->arrivals, job, now_ns);
    queue->recorder->interval->finished_units += job_queue_is_spent(queue, job->connection);
    job->is_open = false;
    job->next = queue->spare_jobs;
    queue->spare_jobs = job;
    queue->open_jobs--;
}

void job_queue_end_second(struct job_queue *queue)
{
    if (queue->arrivals->end_second)
        queue->arrivals->end_second(queue->arrivals, queue->recorder->advanced_ns);
    if (queue->workload->end_second)
        queue->workload->end_second(queue->state);
}

bool job_queue_is_drained(const struct job_queue *queue)
{
    return queue->open_jobs == 0 &&
           (job_queue_waiting(queue) == 0 || queue->serving_connections == 0);
}

static void visit_open(const struct job_queue *queue, struct open_visitor visitor)
{
    if (queue->arrivals->visit_waiting)
        queue->arrivals->visit_waiting(queue->arrivals, visitor);
    for (uint32_t index = 0; index < queue->job_count; index++) {
        const struct job *job = queue->jobs[index];
        if (job->is_open)
            visitor.visit(visitor.context,
                          (struct open_transaction){job->type, job->due_ns, job->retries});
    }
}

static void count_open(void *context, struct open_transaction open)
{
    struct recorder *recorder = context;
    recorder_count_open(recorder, open.type, recorder->end_ns - open.due_ns, 1);
}

void job_queue_count_open(struct job_queue *queue, int64_t now_ns)
{
    job_queue_collect(queue, now_ns);
    if (queue->arrivals->end_load)
        queue->arrivals->end_load(queue->arrivals);
    visit_open(queue, (struct open_visitor){count_open, queue->recorder});
}

struct abandonment {
    struct recorder *recorder;
    int64_t now_ns;
};

static void count_unfinished(void *context, struct open_transaction open)
{
    const struct abandonment *at = context;
    recorder_count_unfinished(at->recorder, open.type, at->now_ns - open.due_ns, open.retries);
}

void job_queue_abandon(struct job_queue *queue, int64_t now_ns)
{
    if (queue->arrivals->abandon)
        queue->arrivals->abandon(queue->arrivals);
    visit_open(queue, (struct open_visitor){count_unfinished,
                                            &(struct abandonment){queue->recorder, now_ns}});
}
