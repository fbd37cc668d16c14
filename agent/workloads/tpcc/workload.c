#include "agent/workloads/tpcc/workload.h"

#include "agent/runtime/alarm.h"
#include "agent/workloads/tpcc/ledger.h"
#include "agent/workloads/tpcc/paced_arrivals.h"
#include "agent/workloads/tpcc/reconcile.h"
#include "agent/workloads/tpcc/replicated_orders.h"
#include "agent/workloads/tpcc/transactions/attempt.h"
#include "common/base/message.h"

#include <stdlib.h>
#include <string.h>

enum {
    DELIVERIES_PER_REPORT = 256
};

struct tpcc_pool {
    const struct agent_run *run;
    struct recorder *recorder;
    struct terminals terminals;
    uint32_t connections;
    // If each connection is pinned to a warehouse, how many transactions each has begun.
    uint32_t *pinned_turns;

    // Deliveries that are waiting to be reported, for the result file that the standard requires
    // (2.7.2.2).
    struct arena arena;
    size_t delivery_count;
    Pb__DeliveryEntry *deliveries[DELIVERIES_PER_REPORT];
};

static void *state_new(const struct agent_run *run, const struct pool_layout *layout,
                       struct recorder *recorder)
{
    struct tpcc_pool *pool = memory_new(1, sizeof *pool);
    pool->run = run;
    pool->recorder = recorder;
    terminals_init(&pool->terminals, run->settings, layout->first_unit, layout->units);
    pool->connections = layout->connections;
    if (run->settings->pin_warehouses)
        pool->pinned_turns = memory_new(layout->connections, sizeof *pool->pinned_turns);
    return pool;
}

static void state_free(void *state)
{
    struct tpcc_pool *pool = state;
    terminals_fini(&pool->terminals);
    arena_clear(&pool->arena);
    free(pool->pinned_turns);
    free(pool);
}

static struct arrivals *own_arrivals(void *state)
{
    struct tpcc_pool *pool = state;
    return pool->terminals.pacing.has_waits ? paced_arrivals_new(&pool->terminals, pool->recorder)
                                            : NULL;
}

// Returns the terminal for a pinned connection's next transaction. Connections are spread evenly
// over the warehouses, and each takes the terminals of its own warehouse in turn.
static uint32_t pinned_terminal(struct tpcc_pool *pool, uint32_t connection)
{
    uint32_t warehouses = pool->terminals.warehouses;
    uint32_t home = (uint32_t)((uint64_t)connection * warehouses / pool->connections);
    uint32_t district = (connection + pool->pinned_turns[connection]++) % TPCC_TERMINALS;
    return district * warehouses + home;
}

static void draw(void *state, struct job *job)
{
    struct tpcc_pool *pool = state;
    if (pool->pinned_turns)
        job->type = terminals_draw_at_once(&pool->terminals, pinned_terminal(pool, job->connection),
                                           job->transaction);
    else
        job->type = terminals_draw_in_turn(&pool->terminals, job->transaction);
}

static void post_deliveries(void *state)
{
    struct tpcc_pool *pool = state;
    if (pool->delivery_count == 0)
        return;
    Pb__DeliveryEntries batch = PB__DELIVERY_ENTRIES__INIT;
    batch.n_entries = pool->delivery_count;
    batch.entries = pool->deliveries;
    outbox_post(pool->run->outbox, REPORT(DELIVERIES, deliveries, &batch));
    pool->delivery_count = 0;
    arena_clear(&pool->arena);
}

static void log_delivery(struct tpcc_pool *pool, const struct job *job, int64_t now_ns)
{
    const struct transaction *delivery = job->transaction;
    Pb__DeliveryEntry *entry = message_new(&pool->arena, &pb__delivery_entry__descriptor);
    entry->queued_at_ns = job->due_ns;
    entry->completed_at_ns = now_ns;
    entry->w_id = delivery->w_id;
    entry->carrier_id = delivery->input.delivery.carrier_id;
    entry->n_o_ids = TPCC_DISTRICTS;
    entry->o_ids = arena_new(&pool->arena, TPCC_DISTRICTS, sizeof *entry->o_ids);
    memcpy(entry->o_ids, delivery->output.delivery.o_ids, sizeof delivery->output.delivery.o_ids);
    pool->deliveries[pool->delivery_count++] = entry;
    if (pool->delivery_count == DELIVERIES_PER_REPORT)
        post_deliveries(pool);
}

static void note_ending(void *state, const struct job *job, enum attempt_outcome ending,
                        int64_t now_ns)
{
    struct tpcc_pool *pool = state;
    if (pool->run->accounts)
        ledger_count(pool->run->accounts, job->transaction, ending, now_ns - job->due_ns);
    if (attempt_completed(ending) && recorder_measures(pool->recorder, job->due_ns, now_ns))
        transaction_count_inputs(job->transaction, pool->recorder->interval);
    if (ending == ATTEMPT_COMMITTED && job->type == TRANSACTION_DELIVERY &&
        pool->run->settings->log_deliveries)
        log_delivery(pool, job, now_ns);
}

static enum attempt_outcome attempt(struct db *db, const Pb__Workload *settings, struct job *job,
                                    struct db_error *error)
{
    if (db)
        return attempt_transaction(db, settings, job->transaction, job->deadline_ns, error);
    return transaction_simulate(job->transaction) ? ATTEMPT_COMMITTED : ATTEMPT_ROLLED_BACK;
}

const struct workload tpcc_workload = {
    .transaction_bytes = sizeof(struct transaction),
    .check = tpcc_check_workload,
    .audit_before = reconcile_before,
    .audit_after = reconcile_after,
    .state_new = state_new,
    .state_free = state_free,
    .own_arrivals = own_arrivals,
    .draw = draw,
    .note_ending = note_ending,
    .end_second = post_deliveries,
    .prepare = attempt_prepare,
    .attempt = attempt,
    .mark_commit = replicated_orders_mark,
    .look_for_commits = replicated_orders_look,
};
