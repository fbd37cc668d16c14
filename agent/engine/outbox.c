#include "agent/engine/outbox.h"

#include "agent/db/hash.h"
#include "common/base/memory.h"
#include "common/wire/backlog.h"
#include "common/wire/protocol.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MOST_WITHHELD_ERRORS = 32
};

struct outbox {
    pthread_mutex_t lock;
    struct backlog waiting;
    struct outbox_news news;
    _Atomic size_t unsent_bytes; // here, and in the link's backlog as of the last collection
    atomic_bool has_fault;
    size_t withheld_count;
    uint64_t withheld_hashes[MOST_WITHHELD_ERRORS]; // of their samples
    int wake_fd;
};

struct outbox *outbox_new(void)
{
    struct outbox *outbox = memory_new(1, sizeof *outbox);
    pthread_mutex_init(&outbox->lock, NULL);
    // Should this fail, reports leave with the next poll instead of at once.
    outbox->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return outbox;
}

void outbox_free(struct outbox *outbox)
{
    backlog_fini(&outbox->waiting);
    close(outbox->wake_fd);
    pthread_mutex_destroy(&outbox->lock);
    free(outbox);
}

int outbox_fd(const struct outbox *outbox)
{
    return outbox->wake_fd;
}

void outbox_post(struct outbox *outbox, const Pb__Report *report)
{
    ProtobufCBinaryData item = backlog_pack(&report->base);
    pthread_mutex_lock(&outbox->lock);
    backlog_add(&outbox->waiting, item);
    outbox->unsent_bytes += item.len;
    outbox->news.run_finished |= report->kind_case == PB__REPORT__KIND_RUN_FINISHED;
    if (outbox->waiting.count == 1)
        eventfd_write(outbox->wake_fd, 1);
    pthread_mutex_unlock(&outbox->lock);
}

size_t outbox_unsent_bytes(const struct outbox *outbox)
{
    return outbox->unsent_bytes;
}

void outbox_post_fault(struct outbox *outbox, const char *message)
{
    Pb__RunFault fault = PB__RUN_FAULT__INIT;
    fault.error = (char *)message;
    if (!atomic_exchange(&outbox->has_fault, true))
        outbox_post(outbox, REPORT(RUN_FAULT, run_fault, &fault));
}

void outbox_post_withheld(struct outbox *outbox, const char *sample, const char *cause)
{
    uint64_t hash = hash_text(1, sample);
    pthread_mutex_lock(&outbox->lock);
    bool is_new = outbox->withheld_count < MOST_WITHHELD_ERRORS;
    for (size_t i = 0; is_new && i < outbox->withheld_count; i++)
        is_new = outbox->withheld_hashes[i] != hash;
    if (is_new)
        outbox->withheld_hashes[outbox->withheld_count++] = hash;
    pthread_mutex_unlock(&outbox->lock);

    Pb__WithheldError error = PB__WITHHELD_ERROR__INIT;
    error.sample = (char *)sample;
    error.cause = (char *)cause;
    if (is_new)
        outbox_post(outbox, REPORT(WITHHELD_ERROR, withheld_error, &error));
}

struct outbox_news outbox_collect(struct outbox *outbox, struct backlog *backlog)
{
    pthread_mutex_lock(&outbox->lock);
    struct outbox_news news = outbox->news;
    outbox->news = (struct outbox_news){0};
    for (size_t i = 0; i < outbox->waiting.count; i++) {
        news.report_too_large |= outbox->waiting.items[i].len > MAX_ITEM_BYTES;
        if (news.report_too_large)
            free(outbox->waiting.items[i].data);
        else
            backlog_add(backlog, outbox->waiting.items[i]);
    }
    if (outbox->waiting.count > 0)
        eventfd_read(outbox->wake_fd, &(eventfd_t){0});
    outbox->waiting.count = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < backlog->count; i++)
        bytes += backlog->items[i].len;
    outbox->unsent_bytes = bytes;
    pthread_mutex_unlock(&outbox->lock);
    return news;
}

void outbox_forget_run(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    outbox->news.run_finished = false;
    outbox->has_fault = false;
    outbox->withheld_count = 0;
    pthread_mutex_unlock(&outbox->lock);
}
