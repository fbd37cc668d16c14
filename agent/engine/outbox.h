// Reports on their way to the controller. Each arrives exactly once, in the order of posting.
#pragma once

#include "link.pb-c.h"

#include <stdbool.h>

// A pointer to a report that lasts to the end of the block: REPORT(OUTAGE, outage, &outage).
#define REPORT(kind, field, value)                                   \
    (&(Pb__Report){PROTOBUF_C_MESSAGE_INIT(&pb__report__descriptor), \
                   .kind_case = PB__REPORT__KIND_##kind, .field = (value)})

struct outbox;

// Copies the report and returns at once. Any thread or fiber may call it.
void outbox_post(struct outbox *outbox, const Pb__Report *report);

// For reports that grow with the number of transactions. If too much waits for the controller, it
// drops the report and posts the fault instead.
void outbox_post_unless_behind(struct outbox *outbox, const Pb__Report *report, const char *fault);

// An error that will never clear. Only the first of a run is reported.
void outbox_post_fault(struct outbox *outbox, const char *message);

// An error's cause in full, for the terminal. Only the first with each sample is reported, and only
// so many in a run.
void outbox_post_withheld(struct outbox *outbox, const char *sample, const char *cause);

// The rest is for the link thread.

struct backlog;

struct outbox *outbox_new(void);
void outbox_free(struct outbox *outbox);
// The same outbox, but its reports name that group, which is below MAX_GROUPS.
struct outbox *outbox_of_group(struct outbox *outbox, uint32_t group);
// Readable while reports wait to be collected.
int outbox_fd(const struct outbox *outbox);

struct outbox_news {
    uint32_t finished_groups;
    bool report_too_large; // it was dropped
};

// Moves the waiting reports to the backlog.
struct outbox_news outbox_collect(struct outbox *outbox, struct backlog *backlog);
// Keeps the end of a run that was replaced from being taken for the end of the next.
void outbox_forget_run(struct outbox *outbox);
