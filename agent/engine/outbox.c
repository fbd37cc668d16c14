#include "agent/engine/outbox.h"

#include "agent/db/hash.h"
#include "common/base/bounds.h"
#include "common/base/memory.h"
#include "common/wire/backlog.h"
#include "common/wire/protocol.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MOST_WITHHELD_ERRORS = 32,
    MOST_UNSENT_BYTES = 64 << 20,
};

struct outbox {
    struct outbox_queue *queue;
    uint32_t group;
};

struct outbox_queue {
    struct outbox groups[MAX_GROUPS]; // a handle for each group; tasks use the first
    pthread_mutex_t lock;
    struct backlog waiting;
    struct outbox_news news;
    // The bytes waiting here, plus those in the link's backlog at the last collection.
    _Atomic size_t unsent_bytes;
    atomic_bool has_fault;
    size_t withheld_count;
    // Hashes of the samples whose full errors have been sent.
    uint64_t withheld_hashes[MOST_WITHHELD_ERRORS];
    int wake_fd;
};

struct outbox *outbox_new(void)
{
    struct outbox_queue *queue = memory_new(1, sizeof *queue);
    for (uint32_t group = 0; group < MAX_GROUPS; group++)
        queue->groups[group] = (struct outbox){queue, group};
    struct outbox *outbox = queue->groups;
    pthread_mutex_init(&outbox->queue->lock, NULL);
    // If this fails, reports still leave with the next poll, only not immediately.
    outbox->queue->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return outbox;
}

void outbox_free(struct outbox *outbox)
{
    backlog_fini(&outbox->queue->waiting);
    close(outbox->queue->wake_fd);
    pthread_mutex_destroy(&outbox->queue->lock);
    free(outbox->queue);
}

struct outbox *outbox_of_group(struct outbox *outbox, uint32_t group)
{
    return &outbox->queue->groups[group];
}

int outbox_fd(const struct outbox *outbox)
{
    return outbox->queue->wake_fd;
}

void outbox_post(struct outbox *outbox, const Pb__Report *report)
{
    Pb__Report labelled = *report;
    labelled.group = outbox->group;
    ProtobufCBinaryData item = backlog_pack(&labelled.base);
    pthread_mutex_lock(&outbox->queue->lock);
    backlog_add(&outbox->queue->waiting, item);
    outbox->queue->unsent_bytes += item.len;
    outbox->queue->news.finished_groups += report->kind_case == PB__REPORT__KIND_RUN_FINISHED;
    if (outbox->queue->waiting.count == 1)
        eventfd_write(outbox->queue->wake_fd, 1);
    pthread_mutex_unlock(&outbox->queue->lock);
}

void outbox_post_unless_behind(struct outbox *outbox, const Pb__Report *report, const char *fault)
{
    if (outbox->queue->unsent_bytes < MOST_UNSENT_BYTES)
        outbox_post(outbox, report);
    else
        outbox_post_fault(outbox, fault);
}

void outbox_post_fault(struct outbox *outbox, const char *message)
{
    Pb__RunFault fault = PB__RUN_FAULT__INIT;
    fault.error = (char *)message;
    if (!atomic_exchange(&outbox->queue->has_fault, true))
        outbox_post(outbox, REPORT(RUN_FAULT, run_fault, &fault));
}

void outbox_post_withheld(struct outbox *outbox, const char *sample, const char *cause)
{
    uint64_t hash = hash_text(1, sample);
    pthread_mutex_lock(&outbox->queue->lock);
    bool is_new = outbox->queue->withheld_count < MOST_WITHHELD_ERRORS;
    for (size_t i = 0; is_new && i < outbox->queue->withheld_count; i++)
        is_new = outbox->queue->withheld_hashes[i] != hash;
    if (is_new)
        outbox->queue->withheld_hashes[outbox->queue->withheld_count++] = hash;
    pthread_mutex_unlock(&outbox->queue->lock);

    Pb__WithheldError error = PB__WITHHELD_ERROR__INIT;
    error.sample = (char *)sample;
    error.cause = (char *)cause;
    if (is_new)
        outbox_post(outbox, REPORT(WITHHELD_ERROR, withheld_error, &error));
}

struct outbox_news outbox_collect(struct outbox *outbox, struct backlog *backlog)
{
    pthread_mutex_lock(&outbox->queue->lock);
    struct outbox_news news = outbox->queue->news;
    outbox->queue->news = (struct outbox_news){0};
    for (size_t i = 0; i < outbox->queue->waiting.count; i++) {
        news.report_too_large |= outbox->queue->waiting.items[i].len > MAX_ITEM_BYTES;
        if (news.report_too_large)
            free(outbox->queue->waiting.items[i].data);
        else
            backlog_add(backlog, outbox->queue->waiting.items[i]);
    }
    if (outbox->queue->waiting.count > 0)
        eventfd_read(outbox->queue->wake_fd, &(eventfd_t){0});
    outbox->queue->waiting.count = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < backlog->count; i++)
        bytes += backlog->items[i].len;
    outbox->queue->unsent_bytes = bytes;
    pthread_mutex_unlock(&outbox->queue->lock);
    return news;
}

void outbox_forget_run(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->queue->lock);
    outbox->queue->news.finished_groups = 0;
    outbox->queue->has_fault = false;
    outbox->queue->withheld_count = 0;
    pthread_mutex_unlock(&outbox->queue->lock);
}
