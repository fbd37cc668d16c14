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

// Appends a record to the journal and adds it to the summary. Returns false if the journal cannot
// be written, but the summary gets the record even then.
bool result_append(struct result *result, const Pb__Record *record, struct error *error);

// Completes the summary, closes the journal and writes the reports. The summary can be judged
// afterwards even if the writing fails.
bool result_finish(struct result *result, struct error *error);
// Returns the run's figures so far. The summary lives as long as the result.
const struct summary *result_summary(const struct result *result);

// Writes the files that a folder derives from its journal, each on a thread. Each replaces its
// older copy whole or not at all; one that fails does not keep the others from being written.
bool result_write_files(const struct summary *summary, const char *folder, struct error *error);

// Frees the result, which may be NULL. If the result created its folder and no record was ever
// appended, the folder is removed.
void result_free(struct result *result);
