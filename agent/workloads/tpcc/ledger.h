// What each district of an agent must hold after its acknowledged commits, and may hold after the
// unknown ones (3.5.4). The size depends on the warehouses alone. Nothing here waits.
#pragma once

#include "agent/workloads/tpcc/unknown_commits.h"
#include "common/base/memory.h"

// What the database says of one district.
struct district_reading {
    uint32_t w_id;
    uint32_t d_id;
    int64_t next_o_id;
    int64_t ytd_cents;
    int64_t undelivered_o_id; // the oldest; next_o_id if all are delivered
    bool has_whole_last_order;
    int ytd_float_bits; // of the significand; 0 if d_ytd is exact
};

struct ledger;

// One block, for free().
struct ledger *ledger_new(uint32_t first_w_id, uint32_t warehouses);
// Before the run, once for each district.
void ledger_open_district(struct ledger *ledger, const struct district_reading *reading);
// Loops may count at the same time, each for its own warehouses.
void ledger_count(struct ledger *ledger, const struct transaction *transaction,
                  enum attempt_outcome ending, int64_t latency_ns);
struct unknown_commits *ledger_unknown_commits(struct ledger *ledger);
// Call once, if the database has told which of those took effect, and before it is read.
void ledger_mark_unknown_resolved(struct ledger *ledger);
// The result is right once every district has been closed into it, once.
Pb__Reconciliation *ledger_begin_result(const struct ledger *ledger, struct arena *arena);
void ledger_close_district(const struct ledger *ledger, const struct district_reading *reading,
                           Pb__Reconciliation *result);
