// The ledger detects lost commits (TPC-C 3.5.4). For each of this agent's districts, it tracks what
// the database must contain after the acknowledged commits, and what it may contain after those
// with an unknown outcome. Its size depends only on the number of warehouses. Nothing here waits.
#pragma once

#include "agent/workloads/tpcc/unknown_commits.h"
#include "common/base/memory.h"

// The state of one district, as read from the database.
struct district_reading {
    uint32_t w_id;
    uint32_t d_id;
    int64_t next_o_id;
    int64_t ytd_cents;
    int64_t undelivered_o_id; // the oldest undelivered order, or next_o_id if all are delivered
    bool has_whole_last_order;
    // The significand's bits if d_ytd is a floating-point column; 0 if it is exact.
    int ytd_float_bits;
};

struct ledger;

// The ledger is a single block of memory. Release it with free().
struct ledger *ledger_new(uint32_t first_w_id, uint32_t warehouses);
// Records a district's opening state. Call it before the run, once for each district.
void ledger_open_district(struct ledger *ledger, const struct district_reading *reading);
// Records a transaction that has ended. Several loops may call this at the same time, as long as
// each has its own warehouses.
void ledger_count(struct ledger *ledger, const struct transaction *transaction,
                  enum attempt_outcome ending, int64_t latency_ns);
struct unknown_commits *ledger_unknown_commits(struct ledger *ledger);
// Call this once if the database has shown which of the unknown commits took effect, before any
// district is closed.
void ledger_mark_unknown_resolved(struct ledger *ledger);
// Starts the reconciliation's result. It is complete once ledger_close_district has been called
// exactly once for every district, with the district's state after the run.
Pb__Reconciliation *ledger_begin_result(const struct ledger *ledger, struct arena *arena);
void ledger_close_district(const struct ledger *ledger, const struct district_reading *reading,
                           Pb__Reconciliation *result);
