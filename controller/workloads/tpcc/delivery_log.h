// deliveries.csv: the result file of clause 2.7.2.2, a line for each completed Delivery. One
// thread.
#pragma once

#include "common/base/error.h"
#include "journal.pb-c.h"

struct delivery_log;

struct delivery_log *delivery_log_create(const char *folder, const Pb__Header *header,
                                         struct error *error);
bool delivery_log_add(struct delivery_log *log, const Pb__DeliveryEntries *deliveries,
                      struct error *error);
// Waits for the disk and frees the log, also on failure. NULL is fine.
bool delivery_log_close(struct delivery_log *log, struct error *error);
