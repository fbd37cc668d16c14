// Writes deliveries.csv, the result file that TPC-C's clause 2.7.2.2 asks for, with a line for each
// completed Delivery. Only one thread may use it.
#pragma once

#include "common/base/error.h"
#include "journal.pb-c.h"

#define DELIVERY_FILE "deliveries.csv"

struct delivery_csv;

struct delivery_csv *delivery_csv_create(const char *folder, const Pb__Header *header,
                                         struct error *error);
bool delivery_csv_append(struct delivery_csv *log, const Pb__DeliveryEntries *deliveries,
                         struct error *error);
// Syncs the file to disk and closes it. It frees `log` even if that fails. `log` may be NULL.
bool delivery_csv_close(struct delivery_csv *log, struct error *error);
