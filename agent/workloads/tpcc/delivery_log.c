#include "agent/workloads/tpcc/delivery_log.h"

#include <stdlib.h>

enum {
    BATCH_ENTRIES = 256
};

struct delivery_log {
    struct outbox *outbox;
    size_t count;
    struct {
        Pb__DeliveryEntry entry;
        struct delivery_output output;
    } items[BATCH_ENTRIES];
};

struct delivery_log *delivery_log_new(struct outbox *outbox)
{
    struct delivery_log *log = memory_new(1, sizeof *log);
    log->outbox = outbox;
    return log;
}

void delivery_log_free(struct delivery_log *log)
{
    free(log);
}

void delivery_log_add(struct delivery_log *log, const struct job *job, int64_t now_ns)
{
    struct delivery_output *output = &log->items[log->count].output;
    *output = job->transaction.output.delivery;

    Pb__DeliveryEntry *entry = &log->items[log->count].entry;
    pb__delivery_entry__init(entry);
    entry->queued_at_ns = job->due_ns;
    entry->completed_at_ns = now_ns;
    entry->w_id = job->transaction.w_id;
    entry->carrier_id = job->transaction.input.delivery.carrier_id;
    entry->n_o_ids = TPCC_DISTRICTS;
    entry->o_ids = output->o_ids;
    if (++log->count == BATCH_ENTRIES)
        delivery_log_flush(log);
}

void delivery_log_flush(struct delivery_log *log)
{
    if (log->count == 0)
        return;
    Pb__DeliveryEntry *entries[BATCH_ENTRIES];
    for (size_t index = 0; index < log->count; index++)
        entries[index] = &log->items[index].entry;
    Pb__DeliveryEntries batch = PB__DELIVERY_ENTRIES__INIT;
    batch.n_entries = log->count;
    batch.entries = entries;
    Pb__Report report = PB__REPORT__INIT;
    report.kind_case = PB__REPORT__KIND_DELIVERIES;
    report.deliveries = &batch;
    outbox_post(log->outbox, &report);
    log->count = 0;
}
