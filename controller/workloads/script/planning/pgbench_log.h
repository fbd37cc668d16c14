// Writes the transaction logs of pgbench's -l. Each thread of each agent has one file, whose name
// includes the controller's process id.
#pragma once

#include "common/base/error.h"
#include "journal.pb-c.h"

#include <stdbool.h>

struct pgbench_log_settings {
    bool is_on;
    const char *prefix;   // --log-prefix; NULL means "pgbench_log"
    uint64_t aggregate_s; // --aggregate-interval; 0 writes a line for each transaction
    bool details_failures;
};

// The files are opened only once the run has started, so this checks their folder beforehand.
bool pgbench_log_check_folder(const struct pgbench_log_settings *settings, struct error *error);
// Returns NULL on failure. The header must outlive the log. If `is_on` is false, the log writes no
// files and only prints the transactions' errors.
struct pgbench_log *pgbench_log_open(const struct pgbench_log_settings *settings,
                                     const Pb__Header *header, struct error *error);
bool pgbench_log_append(struct pgbench_log *log, const Pb__TransactionLog *part,
                        struct error *error);
// Closes the files, and frees the log even if that fails.
bool pgbench_log_close(struct pgbench_log *log, struct error *error);
