// deliveries.csv: the result file of clause 2.7.2.2, a line for each completed Delivery. One
// thread.
#pragma once

#include "common/base/error.h"
#include "journal.pb-c.h"

#define DELIVERY_FILE "deliveries.csv"

struct delivery_csv;

struct delivery_csv *delivery_csv_create(const char *folder, const Pb__Header *header,
                                         struct error *error);
bool delivery_csv_append(struct delivery_csv *log, const Pb__DeliveryEntries *deliveries,
                         struct error *error);
// Waits for the disk and frees the log, also on failure. NULL is fine.
bool delivery_csv_close(struct delivery_csv *log, struct error *error);
