// The New-Orders and Payments whose commits got no answer. After the run the database tells which
// of them took effect, so that none of those can hide a lost commit.
#pragma once

#include "agent/workloads/tpcc/transactions/attempt.h"

enum {
    MOST_UNKNOWN_COMMITS = 16384 // of an agent; with more, none is resolved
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

// Starts as zeros. The pages of `commits` take no memory until they are written.
struct unknown_commits {
    // The server's localtimestamp before the run, and the monotonic clock when it arrived.
    int64_t opening_date_us;
    int64_t opening_clock_ns;
    _Atomic size_t count; // may exceed the capacity
    struct unknown_commit commits[MOST_UNKNOWN_COMMITS];
};

// Call when its outcome is given up. Loops may add at the same time. Other types are left out.
void unknown_commits_add(struct unknown_commits *unknown, const struct transaction *transaction,
                         int64_t latency_ns);

// The rest wait.
// Before the run.
bool unknown_commits_open(struct unknown_commits *unknown, struct db *db, int64_t deadline_ns,
                          struct db_error *error);
// After it: sets each one's took_effect. False if the database could not tell.
bool unknown_commits_resolve(struct unknown_commits *unknown, struct db *db, int64_t deadline_ns);
