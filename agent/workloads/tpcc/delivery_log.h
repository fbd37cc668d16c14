// Gathers a loop's entries for the standard's result file (2.7.2.2) and posts them in batches.
#pragma once

#include "agent/engine/job.h"
#include "agent/engine/outbox.h"

struct delivery_log;

struct delivery_log *delivery_log_new(struct outbox *outbox);
void delivery_log_free(struct delivery_log *log);

// `job` is a Delivery that has just committed.
void delivery_log_add(struct delivery_log *log, const struct job *job, int64_t now_ns);
void delivery_log_flush(struct delivery_log *log);
