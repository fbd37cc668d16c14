#include "agent/workloads/tpcc/paced_arrivals.h"

#include "agent/workloads/tpcc/timer_wheel.h"
#include "agent/workloads/tpcc/wake_period.h"
#include "common/measure/catalog.h"

#include <stdlib.h>
#include <sys/param.h>

// The capacity of the queue of deferred Deliveries. At the standard's pace, a warehouse submits 1.7
// of them in the 80 seconds that each is allowed to take.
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

struct paced {
    struct arrivals arrivals;
    struct terminals *terminals;
    struct terminal *records; // the same as terminals->records
    struct recorder *recorder;

    struct timer_wheel *wheel;
    struct wake_period wake;
    int64_t next_ns;
    struct terminal_list ready; // terminals that are due and are waiting for a connection
    struct terminal_list held; // terminals with a Delivery that is waiting for room in `deliveries`
    struct delivery_ring deliveries;
};

static void put_to_sleep(struct paced *paced, uint32_t index)
{
    timer_wheel_add(paced->wheel, index);
    paced->next_ns = MIN(paced->next_ns, paced->records[index].due_ns);
}

// Called when a terminal has its response. It starts the terminal's think and keying times, and
// records them.
static void release_terminal(struct paced *paced, uint32_t index, int64_t now_ns)
{
    struct terminal *terminal = &paced->records[index];
    const struct pacing *pacing = &paced->terminals->pacing;
    enum transaction_type done = terminal_card(terminal);
    bool measured = recorder_measures(paced->recorder, terminal->due_ns, now_ns);
    struct waits waits = terminals_move_on(paced->terminals, index, now_ns);
    put_to_sleep(paced, index);

    struct tally *tally = recorder_tally(paced->recorder, measured, done);
    double bin = (double)waits.think_ns * THINK_BINS_PER_MEAN / pacing->mean_think_ns[done];
    tally->think_bins[MIN((size_t)bin, THINK_BINS - 1)]++;
    spread_record(&tally->think_us, (uint64_t)(waits.think_ns / NS_PER_US));
    spread_record(&recorder_tally(paced->recorder, measured, terminal_card(terminal))->keying_us,
                  (uint64_t)(waits.keying_ns / NS_PER_US));
}

static struct queued_delivery *delivery_at(const struct delivery_ring *ring, uint32_t position)
{
    return &ring->slots[(ring->first + position) % ring->capacity];
}

static void queue_delivery(struct paced *paced, uint32_t index, int64_t now_ns)
{
    struct delivery_ring *ring = &paced->deliveries;
    struct transaction transaction;
    terminals_draw(paced->terminals, index, &transaction);
    *delivery_at(ring, ring->length++) = (struct queued_delivery){
        .queued_ns = now_ns, .w_id = transaction.w_id, .input = transaction.input.delivery};
    recorder_count_queueing(paced->recorder, TRANSACTION_DELIVERY, paced->records[index].due_ns,
                            now_ns);
    release_terminal(paced, index, now_ns);
}

static int64_t next_wake_ns(const struct arrivals *arrivals)
{
    const struct paced *paced = (const struct paced *)arrivals;
    return paced->next_ns == INT64_MAX ? INT64_MAX : wake_after(&paced->wake, paced->next_ns);
}

static void collect(struct arrivals *arrivals, int64_t now_ns)
{
    struct paced *paced = (struct paced *)arrivals;
    struct terminal_list due = {0};
    int64_t until_ns = wake_before(&paced->wake, MIN(now_ns, paced->recorder->end_ns - 1));
    timer_wheel_expire(paced->wheel, until_ns, &due);
    paced->next_ns = timer_wheel_next_ns(paced->wheel);
    while (due.length > 0) {
        uint32_t index = terminal_list_pop(&due, paced->records);
        struct terminal *terminal = &paced->records[index];
        terminal->due_ns = wake_after(&paced->wake, terminal->due_ns);
        terminal->loop_lag_us = (uint32_t)MIN((now_ns - terminal->due_ns) / NS_PER_US, UINT32_MAX);
        if (terminal_card(terminal) != TRANSACTION_DELIVERY)
            terminal_list_push(&paced->ready, paced->records, index);
        else if (paced->deliveries.length < paced->deliveries.capacity)
            queue_delivery(paced, index, now_ns);
        else
            terminal_list_push(&paced->held, paced->records, index);
    }
    if (paced->next_ns > now_ns)
        wake_period_adapt(&paced->wake);
}

static size_t count_waiting(const struct arrivals *arrivals)
{
    const struct paced *paced = (const struct paced *)arrivals;
    return paced->ready.length + paced->deliveries.length;
}

static int64_t first_ready_noticed_ns(const struct paced *paced)
{
    if (paced->ready.length == 0)
        return INT64_MAX;
    const struct terminal *terminal = &paced->records[paced->ready.first];
    return terminal->due_ns + terminal->loop_lag_us * NS_PER_US;
}

static void take_delivery(struct paced *paced, struct job *job, int64_t now_ns)
{
    struct delivery_ring *ring = &paced->deliveries;
    const struct queued_delivery *delivery = delivery_at(ring, 0);
    struct transaction *transaction = job->transaction;
    job->origin = NO_TERMINAL;
    job->due_ns = delivery->queued_ns;
    job->type = transaction->type = TRANSACTION_DELIVERY;
    transaction->w_id = delivery->w_id;
    transaction->input.delivery = delivery->input;

    // Going back to the start whenever the ring is empty leaves most of its pages untouched, so
    // they take no memory.
    ring->first = --ring->length > 0 ? (ring->first + 1) % ring->capacity : 0;
    if (paced->held.length > 0)
        queue_delivery(paced, terminal_list_pop(&paced->held, paced->records), now_ns);
}

static void take(struct arrivals *arrivals, struct job *job, int64_t free_since_ns, int64_t now_ns)
{
    struct paced *paced = (struct paced *)arrivals;
    int64_t noticed_ns = first_ready_noticed_ns(paced);
    if (paced->deliveries.length > 0 &&
        delivery_at(&paced->deliveries, 0)->queued_ns < noticed_ns) {
        take_delivery(paced, job, now_ns);
        noticed_ns = job->due_ns;
    } else {
        job->origin = terminal_list_pop(&paced->ready, paced->records);
        job->due_ns = paced->records[job->origin].due_ns;
        job->type = terminals_draw(paced->terminals, job->origin, job->transaction);
    }
    recorder_count_start(paced->recorder, job, noticed_ns, free_since_ns, now_ns);
}

static void note_ending(struct arrivals *arrivals, const struct job *job, int64_t now_ns)
{
    struct paced *paced = (struct paced *)arrivals;
    wake_period_sample(&paced->wake, job->parts_ns[PART_DATABASE]);
    if (job->origin != NO_TERMINAL)
        release_terminal(paced, job->origin, now_ns);
}

static void visit_list(const struct paced *paced, struct terminal_list list,
                       struct open_visitor visitor)
{
    while (list.length > 0) {
        const struct terminal *terminal = &paced->records[terminal_list_pop(&list, paced->records)];
        visitor.visit(visitor.context,
                      (struct open_transaction){terminal_card(terminal), terminal->due_ns, 0});
    }
}

static void visit_waiting(const struct arrivals *arrivals, struct open_visitor visitor)
{
    const struct paced *paced = (const struct paced *)arrivals;
    visit_list(paced, paced->ready, visitor);
    visit_list(paced, paced->held, visitor);
    for (uint32_t position = 0; position < paced->deliveries.length; position++) {
        int64_t queued_ns = delivery_at(&paced->deliveries, position)->queued_ns;
        visitor.visit(visitor.context,
                      (struct open_transaction){TRANSACTION_DELIVERY, queued_ns, 0});
    }
}

static void release(struct arrivals *arrivals)
{
    struct paced *paced = (struct paced *)arrivals;
    memory_unmap(paced->deliveries.slots,
                 paced->deliveries.capacity * sizeof(struct queued_delivery));
    timer_wheel_free(paced->wheel);
    free(paced);
}

struct arrivals *paced_arrivals_new(struct terminals *terminals, struct recorder *recorder)
{
    struct paced *paced = memory_new(1, sizeof *paced);
    *paced = (struct paced){
        .arrivals = {.waiting = count_waiting,
                     .take = take,
                     .free = release,
                     .next_ns = next_wake_ns,
                     .collect = collect,
                     .note_ending = note_ending,
                     .visit_waiting = visit_waiting},
        .terminals = terminals,
        .records = terminals->records,
        .recorder = recorder,
        .wheel = timer_wheel_new(terminals->records, terminals->pacing.resolution_ns),
        .wake = wake_period_of(&terminals->pacing,
                               (terminals->first_w_id - 1.0) / terminals->settings->units),
        .next_ns = INT64_MAX,
        .deliveries.capacity = terminals->warehouses * QUEUED_DELIVERIES_PER_WAREHOUSE,
    };
    paced->deliveries.slots =
        memory_map(paced->deliveries.capacity * sizeof(struct queued_delivery));
    for (uint32_t index = 0; index < terminals->count; index++) {
        paced->records[index].due_ns += catalog_load_start_ns(terminals->settings);
        put_to_sleep(paced, index);
    }
    return &paced->arrivals;
}
