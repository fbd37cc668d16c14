// A result folder while its run goes on: the journal, and at the end every report made from it.
#pragma once

#include "common/base/exit_status.h"
#include "common/cli/options.h"
#include "journal.pb-c.h"

struct result;
struct summary;

// Makes the folder, or a new one under ./results when `path` is NULL. Refuses a folder that holds
// anything or cannot be written.
struct result *result_create(const char *path, struct error *error);
const char *result_path(const struct result *result);

// False if the journal cannot be written. The summary takes in the record all the same.
bool result_append(struct result *result, const Pb__Record *record, struct error *error);

// Writes the reports. The summary is complete afterwards even when this fails.
bool result_finish(struct result *result, struct error *error);
// Lives as long as the result.
const struct summary *result_summary(const struct result *result);

// Removes the folder again if this result made it and nothing was appended. NULL is fine.
void result_free(struct result *result);
