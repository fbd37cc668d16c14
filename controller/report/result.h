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
// A result that writes no files and keeps only its summary. Its path is NULL.
struct result *result_create_unstored(void);
const char *result_path(const struct result *result);

// False if the journal cannot be written. The summary takes in the record all the same.
bool result_append(struct result *result, const Pb__Record *record, struct error *error);

// Writes the reports. The summary's outages are merged afterwards even when this fails.
bool result_finish(struct result *result, struct error *error);
// Lives as long as the result.
const struct summary *result_summary(const struct result *result);

// Writes the files that a folder derives from its journal, each on a thread. Each replaces its
// older copy whole or not at all; one that fails does not keep the others from being written.
bool result_write_files(const struct summary *summary, const char *folder, struct error *error);

// Removes the folder again if this result made it and nothing was appended. NULL is fine.
void result_free(struct result *result);
