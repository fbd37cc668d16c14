#include "agent/workloads/tpcc/schedule.h"

#include "agent/workloads/tpcc/beat.h"
#include "agent/workloads/tpcc/wheel.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

// Without waits terminals are in no list, and their link marks those with a transaction under way.
#define BUSY_TERMINAL (NO_TERMINAL - 1)

// The standard's pace queues 1.7 for each warehouse in the 80 seconds that they may take.
enum {
    QUEUED_DELIVERIES_PER_WAREHOUSE = 2
};

struct queued_delivery {
    int64_t queued_ns;
    uint32_t w_id;
    struct delivery_input input;
};

struct delivery_ring {
    struct queued_delivery *slots;
    uint32_t capacity;
    uint32_t first;
    uint32_t length;
};

struct schedule {
    const Pb__Workload *workload;
    struct recorder *recorder;
    struct pacing pacing;
    struct pool_layout pool;

    // Neighbours belong to different warehouses: index = (d_id - 1) x warehouses + warehouse.
    struct terminal *terminals;
    uint32_t terminal_count;

    // With waits.
    struct wheel *wheel;
    struct beat beat;
    int64_t next_ns;
    struct terminal_list ready; // due, and waiting for a connection
    struct terminal_list held;  // due, and waiting for room in `deliveries`
    struct delivery_ring deliveries;

    // Without waits.
    uint32_t turn;
    uint32_t busy_terminals;

    struct job *jobs; // one for each connection
    struct job *spare_jobs;
    uint32_t open_jobs;
    struct job *put_back; // oldest first
    uint32_t put_back_count;
};

static uint32_t w_id_of(const struct schedule *schedule, uint32_t index)
{
    return schedule->pool.first_warehouse + index % schedule->pool.warehouses;
}

static uint32_t d_id_of(const struct schedule *schedule, uint32_t index)
{
    return 1 + index / schedule->pool.warehouses;
}

static void put_to_sleep(struct schedule *schedule, uint32_t index)
{
    wheel_add(schedule->wheel, index);
    schedule->next_ns = MIN(schedule->next_ns, schedule->terminals[index].due_ns);
}

struct schedule *schedule_new(const Pb__Workload *workload, const struct pool_layout *pool,
                              struct recorder *recorder)
{
    struct schedule *schedule = memory_new(1, sizeof *schedule);
    *schedule = (struct schedule){
        .workload = workload,
        .recorder = recorder,
        .pacing = pacing_of(workload),
        .pool = *pool,
        .terminal_count = pool->warehouses * TPCC_TERMINALS,
        .next_ns = INT64_MAX,
        .deliveries.capacity = pool->warehouses * QUEUED_DELIVERIES_PER_WAREHOUSE,
        .jobs = memory_new(pool->connections, sizeof(struct job)),
    };
    schedule->terminals = memory_map(schedule->terminal_count * sizeof(struct terminal));
    schedule->wheel = wheel_new(schedule->terminals, schedule->pacing.tick_ns);
    schedule->beat = beat_of(&schedule->pacing, (pool->first_warehouse - 1.0) / workload->units);
    schedule->deliveries.slots =
        memory_map(schedule->deliveries.capacity * sizeof(struct queued_delivery));

    for (uint32_t index = 0; index < pool->connections; index++) {
        schedule->jobs[index].next = schedule->spare_jobs;
        schedule->spare_jobs = &schedule->jobs[index];
    }
    for (uint32_t index = 0; index < schedule->terminal_count; index++) {
        terminal_init(&schedule->terminals[index], &schedule->pacing, w_id_of(schedule, index),
                      d_id_of(schedule, index));
        if (schedule->pacing.has_waits)
            put_to_sleep(schedule, index);
    }
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    memory_unmap(schedule->deliveries.slots,
                 schedule->deliveries.capacity * sizeof(struct queued_delivery));
    wheel_free(schedule->wheel);
    memory_unmap(schedule->terminals, schedule->terminal_count * sizeof(struct terminal));
    free(schedule->jobs);
    free(schedule);
}

static void draw_inputs(struct schedule *schedule, uint32_t index, struct transaction *transaction)
{
    struct terminal *terminal = &schedule->terminals[index];
    transaction_draw(transaction, terminal_card(terminal), w_id_of(schedule, index),
                     d_id_of(schedule, index), schedule->workload, &terminal->random);
}

// The terminal has its response.
static void release_terminal(struct schedule *schedule, uint32_t index, int64_t now_ns)
{
    struct terminal *terminal = &schedule->terminals[index];
    enum transaction_type done = terminal_card(terminal);
    bool measured = recorder_measures(schedule->recorder, terminal->due_ns, now_ns);
    struct waits waits = terminal_move_on(terminal, &schedule->pacing, now_ns);
    if (schedule->pacing.has_waits) {
        recorder_count_waits(schedule->recorder, &schedule->pacing, measured, done,
                             terminal_card(terminal), waits);
        put_to_sleep(schedule, index);
    } else {
        terminal->next = NO_TERMINAL;
        schedule->busy_terminals--;
    }
}

static struct queued_delivery *delivery_at(const struct delivery_ring *ring, uint32_t position)
{
    return &ring->slots[(ring->first + position) % ring->capacity];
}

static void queue_delivery(struct schedule *schedule, uint32_t index, int64_t now_ns)
{
    struct delivery_ring *ring = &schedule->deliveries;
    struct transaction transaction;
    draw_inputs(schedule, index, &transaction);
    *delivery_at(ring, ring->length++) = (struct queued_delivery){
        .queued_ns = now_ns, .w_id = transaction.w_id, .input = transaction.input.delivery};
    recorder_count_queueing(schedule->recorder, schedule->terminals[index].due_ns, now_ns);
    release_terminal(schedule, index, now_ns);
}

int64_t schedule_next_ns(const struct schedule *schedule)
{
    if (schedule->next_ns == INT64_MAX)
        return INT64_MAX;
    int64_t next_ns = beat_after(&schedule->beat, schedule->next_ns);
    return next_ns < schedule->recorder->end_ns ? next_ns : INT64_MAX;
}

void schedule_collect(struct schedule *schedule, int64_t now_ns)
{
    struct terminal_list due = {0};
    int64_t until_ns = beat_before(&schedule->beat, MIN(now_ns, schedule->recorder->end_ns - 1));
    wheel_expire(schedule->wheel, until_ns, &due);
    schedule->next_ns = wheel_next_ns(schedule->wheel);
    while (due.length > 0) {
        uint32_t index = terminal_list_pop(&due, schedule->terminals);
        struct terminal *terminal = &schedule->terminals[index];
        terminal->due_ns = beat_after(&schedule->beat, terminal->due_ns);
        terminal->late_us = (uint32_t)MIN((now_ns - terminal->due_ns) / NS_PER_US, UINT32_MAX);
        if (terminal_card(terminal) != TRANSACTION_DELIVERY)
            terminal_list_push(&schedule->ready, schedule->terminals, index);
        else if (schedule->deliveries.length < schedule->deliveries.capacity)
            queue_delivery(schedule, index, now_ns);
        else
            terminal_list_push(&schedule->held, schedule->terminals, index);
    }
    if (schedule->next_ns > now_ns)
        beat_adapt(&schedule->beat);
}

size_t schedule_waiting(const struct schedule *schedule)
{
    size_t waiting = schedule->put_back_count;
    if (schedule->pacing.has_waits)
        return waiting + schedule->ready.length + schedule->deliveries.length;
    if (schedule->recorder->ended)
        return waiting;
    return waiting + schedule->terminal_count - schedule->busy_terminals;
}

static struct job *open_job(struct schedule *schedule, uint32_t terminal, int64_t due_ns)
{
    struct job *job = schedule->spare_jobs;
    assert(job);
    schedule->spare_jobs = job->next;
    schedule->open_jobs++;
    job->is_open = true;
    job->terminal = terminal;
    job->due_ns = due_ns;
    job->retries = 0;
    job->connection_wait_ns = 0;
    job->retry_ns = 0;
    return job;
}

// A job waits for a connection from when the loop notices it until one is free. The time before
// and after that is the loop's lateness.
static void count_start(struct schedule *schedule, struct job *job, int64_t noticed_ns,
                        int64_t free_since_ns, int64_t now_ns)
{
    job->connection_wait_ns = MAX(free_since_ns - noticed_ns, 0);
    recorder_count_start(schedule->recorder, now_ns - job->due_ns - job->connection_wait_ns,
                         job->connection_wait_ns);
}

static int64_t first_ready_noticed_ns(const struct schedule *schedule)
{
    if (schedule->ready.length == 0)
        return INT64_MAX;
    const struct terminal *terminal = &schedule->terminals[schedule->ready.first];
    return terminal->due_ns + terminal->late_us * NS_PER_US;
}

static struct job *take_ready(struct schedule *schedule, int64_t free_since_ns, int64_t now_ns)
{
    int64_t noticed_ns = first_ready_noticed_ns(schedule);
    uint32_t index = terminal_list_pop(&schedule->ready, schedule->terminals);
    struct job *job = open_job(schedule, index, schedule->terminals[index].due_ns);
    draw_inputs(schedule, index, &job->transaction);
    count_start(schedule, job, noticed_ns, free_since_ns, now_ns);
    return job;
}

static struct job *take_delivery(struct schedule *schedule, int64_t free_since_ns, int64_t now_ns)
{
    struct delivery_ring *ring = &schedule->deliveries;
    const struct queued_delivery *delivery = delivery_at(ring, 0);
    struct job *job = open_job(schedule, NO_TERMINAL, delivery->queued_ns);
    job->transaction.type = TRANSACTION_DELIVERY;
    job->transaction.w_id = delivery->w_id;
    job->transaction.input.delivery = delivery->input;
    count_start(schedule, job, job->due_ns, free_since_ns, now_ns);

    // Starting over whenever the ring is empty leaves most of its pages untouched.
    ring->first = --ring->length > 0 ? (ring->first + 1) % ring->capacity : 0;
    if (schedule->held.length > 0)
        queue_delivery(schedule, terminal_list_pop(&schedule->held, schedule->terminals), now_ns);
    return job;
}

// Without waits a terminal becomes due only now that a connection is free. Strict turns keep the
// terminals of a warehouse apart, where a queue would shuffle them as they overtake each other.
static struct job *take_in_turn(struct schedule *schedule, int64_t now_ns)
{
    uint32_t index;
    do {
        index = schedule->turn;
        schedule->turn = index + 1 < schedule->terminal_count ? index + 1 : 0;
    } while (schedule->terminals[index].next == BUSY_TERMINAL);
    schedule->terminals[index].next = BUSY_TERMINAL;
    schedule->terminals[index].due_ns = now_ns;
    schedule->busy_terminals++;

    struct job *job = open_job(schedule, index, now_ns);
    draw_inputs(schedule, index, &job->transaction);
    if (job->transaction.type == TRANSACTION_DELIVERY) {
        job->terminal = NO_TERMINAL;
        recorder_count_queueing(schedule->recorder, now_ns, now_ns);
        release_terminal(schedule, index, now_ns);
    }
    return job;
}

static struct job *take_put_back(struct schedule *schedule, int64_t free_since_ns)
{
    struct job *job = schedule->put_back;
    schedule->put_back = job->next;
    schedule->put_back_count--;
    job->retries++;
    job->connection_wait_ns += MAX(free_since_ns - job->put_back_ns, 0);
    return job;
}

struct job *schedule_take(struct schedule *schedule, int64_t free_since_ns, int64_t now_ns)
{
    if (schedule_waiting(schedule) == 0)
        return NULL;
    if (schedule->put_back)
        return take_put_back(schedule, free_since_ns);
    if (!schedule->pacing.has_waits)
        return take_in_turn(schedule, now_ns);
    if (schedule->deliveries.length > 0 &&
        delivery_at(&schedule->deliveries, 0)->queued_ns < first_ready_noticed_ns(schedule))
        return take_delivery(schedule, free_since_ns, now_ns);
    return take_ready(schedule, free_since_ns, now_ns);
}

void schedule_put_back(struct schedule *schedule, struct job *job, int64_t now_ns)
{
    struct job **place = &schedule->put_back;
    while (*place && (*place)->due_ns < job->due_ns)
        place = &(*place)->next;
    job->put_back_ns = now_ns;
    job->next = *place;
    *place = job;
    schedule->put_back_count++;
}

void schedule_finish(struct schedule *schedule, struct job *job, enum job_ending ending,
                     int64_t now_ns)
{
    recorder_count_ending(schedule->recorder, job, ending, now_ns);
    beat_sample(&schedule->beat, job->database_ns);
    if (job->terminal != NO_TERMINAL)
        release_terminal(schedule, job->terminal, now_ns);
    job->is_open = false;
    job->next = schedule->spare_jobs;
    schedule->spare_jobs = job;
    schedule->open_jobs--;
}

bool schedule_is_drained(const struct schedule *schedule)
{
    return schedule->open_jobs == 0 && schedule_waiting(schedule) == 0;
}

struct open_transaction {
    enum transaction_type type;
    int64_t due_ns;
    uint64_t retries;
};

typedef void open_visitor(struct recorder *recorder, struct open_transaction open, int64_t now_ns);

static void visit_list(const struct schedule *schedule, const struct terminal_list *list,
                       open_visitor *visit, int64_t now_ns)
{
    for (struct terminal_list rest = *list; rest.length > 0;) {
        const struct terminal *terminal =
            &schedule->terminals[terminal_list_pop(&rest, schedule->terminals)];
        visit(schedule->recorder,
              (struct open_transaction){terminal_card(terminal), terminal->due_ns, 0}, now_ns);
    }
}

static void visit_open(const struct schedule *schedule, open_visitor *visit, int64_t now_ns)
{
    visit_list(schedule, &schedule->ready, visit, now_ns);
    visit_list(schedule, &schedule->held, visit, now_ns);
    for (uint32_t position = 0; position < schedule->deliveries.length; position++) {
        int64_t queued_ns = delivery_at(&schedule->deliveries, position)->queued_ns;
        visit(schedule->recorder, (struct open_transaction){TRANSACTION_DELIVERY, queued_ns, 0},
              now_ns);
    }
    for (uint32_t index = 0; index < schedule->pool.connections; index++) {
        const struct job *job = &schedule->jobs[index];
        if (job->is_open)
            visit(schedule->recorder,
                  (struct open_transaction){job->transaction.type, job->due_ns, job->retries},
                  now_ns);
    }
}

static void count_open(struct recorder *recorder, struct open_transaction open, int64_t now_ns)
{
    (void)now_ns;
    recorder_count_open(recorder, open.type, open.due_ns);
}

void schedule_count_open(struct schedule *schedule, int64_t now_ns)
{
    schedule_collect(schedule, now_ns);
    visit_open(schedule, count_open, now_ns);
}

static void count_unfinished(struct recorder *recorder, struct open_transaction open,
                             int64_t now_ns)
{
    recorder_count_unfinished(recorder, open.type, now_ns - open.due_ns, open.retries);
}

void schedule_abandon(struct schedule *schedule, int64_t now_ns)
{
    visit_open(schedule, count_unfinished, now_ns);
}
