// The New-Orders and Payments whose COMMIT got no answer. After the run, we look in the database to
// see which of them took effect. Otherwise one that did could make up for an acknowledged commit
// that was lost, and hide that loss.
#pragma once

#include "agent/workloads/tpcc/transactions/attempt.h"

enum {
    MOST_UNKNOWN_COMMITS = 16384 // for each agent; if there are more, none is looked up
};

struct unknown_commit {
    uint32_t w_id;
    uint32_t d_id;
    struct customer_choice customer;
    uint32_t amount_cents; // 0 for a New-Order
    uint32_t item_id_sum;
    int64_t due_clock_ns; // on the monotonic clock
    int64_t ended_clock_ns;
    bool took_effect;
};

// Initialise it with zeros. The pages of `commits` take no memory until they are written.
struct unknown_commits {
    // The server's localtimestamp before the run, and our monotonic clock when that answer arrived.
    // Together they convert our times to the dates in the server's rows.
    int64_t opening_date_us;
    int64_t opening_clock_ns;
    _Atomic size_t count; // may exceed the capacity
    struct unknown_commit commits[MOST_UNKNOWN_COMMITS];
};

// Records a transaction whose outcome is unknown. It ignores types other than New-Order and
// Payment. Several loops may call it at the same time.
void unknown_commits_add(struct unknown_commits *unknown, const struct transaction *transaction,
                         int64_t latency_ns);

// Reads the server's clock. Call it before the run. This function and the next one wait.
bool unknown_commits_open(struct unknown_commits *unknown, struct db *db, int64_t deadline_ns,
                          struct db_error *error);
// Looks up each commit in the database after the run, and sets its `took_effect`. Returns false if
// that could not be determined.
bool unknown_commits_resolve(struct unknown_commits *unknown, struct db *db, int64_t deadline_ns);
