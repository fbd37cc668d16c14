// Reports on their way to the controller. Each arrives exactly once, in the order of posting.
#pragma once

#include "link.pb-c.h"

#include <stdbool.h>

// Builds a temporary Report around one message, and gives a pointer that is valid until the end of
// the enclosing block. For example: REPORT(OUTAGE, outage, &outage).
#define REPORT(kind, field, value)                                   \
    (&(Pb__Report){PROTOBUF_C_MESSAGE_INIT(&pb__report__descriptor), \
                   .kind_case = PB__REPORT__KIND_##kind, .field = (value)})

struct outbox;

// Copies the report and returns at once. Any thread or fiber may call it.
void outbox_post(struct outbox *outbox, const Pb__Report *report);

// Posts a report of a kind whose volume grows with the number of transactions. If too much is
// already waiting for the controller, it drops the report and posts `fault` as a fatal error, so
// that memory stays bounded.
void outbox_post_unless_behind(struct outbox *outbox, const Pb__Report *report, const char *fault);

// Reports a permanent error, for which the controller stops the run. Only the first one in a run is
// sent.
void outbox_post_fault(struct outbox *outbox, const char *message);

// Sends the full text of an error, which may contain row values and so is only shown on the
// terminal. `sample` is the shortened text that the result stores. Only the first error with each
// `sample` is sent, up to a limit for the run.
void outbox_post_withheld(struct outbox *outbox, const char *sample, const char *cause);

// Only the link thread calls the functions below.

struct backlog;

struct outbox *outbox_new(void);
void outbox_free(struct outbox *outbox);
// Returns a handle to the same outbox that labels its reports with `group`, which must be less than
// MAX_GROUPS.
struct outbox *outbox_of_group(struct outbox *outbox, uint32_t group);
// Returns a descriptor to poll, which is readable while reports are waiting to be collected.
int outbox_fd(const struct outbox *outbox);

struct outbox_news {
    uint32_t finished_groups;
    bool report_too_large; // a report was too large to send, and was dropped
};

// Moves the waiting reports to the backlog.
struct outbox_news outbox_collect(struct outbox *outbox, struct backlog *backlog);
// Call this when a new run replaces an earlier one, so that the earlier run's end is not mistaken
// for the end of the new one.
void outbox_forget_run(struct outbox *outbox);
