#include "agent/workloads/tpcc/ledger.h"

#include "common/base/message.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    SMALLEST_PAYMENT_CENTS = 100, // 2.5.1.3
    GAP_BITS = 64,
};

// What one district must contain: its state before the run plus the commits that were acknowledged
// since. Order numbers are SQL integers, so 31 bits are enough for one.
struct account {
    int64_t ytd_cents;
    uint32_t undelivered_o_id;
    uint32_t next_o_id : 31;
    uint32_t has_new_orders : 1;
};

_Static_assert(sizeof(struct account) == 16, "docs/performance.md counts on it");

// What one district may contain beyond its account, because of unknown commits and rounding. These
// are stored apart from the accounts because few are ever written, and pages that are never written
// take no memory.
struct allowance {
    uint64_t unknown_cents;
    // How many additions may have been rounded, if d_ytd is a floating-point column.
    uint64_t roundings;
    uint32_t unknown_orders;
    uint32_t unknown_deliveries;
    // The part of the unknown commits that was later found in the database.
    uint64_t found_cents;
    uint32_t found_orders;
    // These track the order numbers that acknowledged Deliveries report, as a sliding window. They
    // stay 0 while the numbers arrive in sequence.
    int32_t lead;
    uint64_t gaps; // bit n is set if the order n below the highest one has not been reported
    bool may_have_repeated;
};

struct ledger {
    uint32_t first_w_id;
    bool has_float_ytd;
    bool is_resolved;
    // The sums over all districts of the values before the run, modulo 2^64.
    uint64_t opening_o_ids;
    uint64_t opening_cents;
    uint64_t opening_undelivered_o_ids;
    struct allowance *allowances; // points into the same block, after the accounts
    struct unknown_commits unknown;
    struct account accounts[];
};

struct ledger *ledger_new(uint32_t first_w_id, uint32_t warehouses)
{
    size_t districts = (size_t)warehouses * TPCC_DISTRICTS;
    struct ledger *ledger = memory_new(
        1, sizeof *ledger + districts * (sizeof(struct account) + sizeof(struct allowance)));
    ledger->first_w_id = first_w_id;
    ledger->allowances = (void *)(ledger->accounts + districts);
    return ledger;
}

static size_t index_of(const struct ledger *ledger, uint32_t w_id, uint32_t d_id)
{
    return (size_t)(w_id - ledger->first_w_id) * TPCC_DISTRICTS + d_id - 1;
}

void ledger_open_district(struct ledger *ledger, const struct district_reading *reading)
{
    struct account *account = &ledger->accounts[index_of(ledger, reading->w_id, reading->d_id)];
    *account = (struct account){
        .ytd_cents = reading->ytd_cents,
        .undelivered_o_id = (uint32_t)reading->undelivered_o_id,
        .next_o_id = (uint32_t)reading->next_o_id & INT32_MAX,
    };
    ledger->has_float_ytd |= reading->ytd_float_bits > 0;
    ledger->opening_o_ids += account->next_o_id;
    ledger->opening_cents += (uint64_t)account->ytd_cents;
    ledger->opening_undelivered_o_ids += account->undelivered_o_id;
}

static void count_new_order(struct ledger *ledger, const struct transaction *order, bool is_known)
{
    size_t index = index_of(ledger, order->w_id, order->input.new_order.d_id);
    if (is_known) {
        ledger->accounts[index].next_o_id++;
        ledger->accounts[index].has_new_orders = true;
    } else {
        ledger->allowances[index].unknown_orders++;
    }
}

// A payment is credited to the terminal's district, even if the customer belongs to another.
static void count_payment(struct ledger *ledger, const struct transaction *payment, bool is_known)
{
    size_t index = index_of(ledger, payment->w_id, payment->input.payment.d_id);
    if (is_known)
        ledger->accounts[index].ytd_cents += payment->input.payment.amount_cents;
    else
        ledger->allowances[index].unknown_cents += payment->input.payment.amount_cents;
    if (ledger->has_float_ytd)
        ledger->allowances[index].roundings++;
}

// Records that a Delivery delivered this order. If a Delivery's commit is lost, a later one
// delivers the same order again, so a repeated number is a sign of loss. A Delivery with an unknown
// outcome that did commit only leaves a gap in the numbers.
static void count_delivered_order(struct account *account, struct allowance *allowance,
                                  uint32_t o_id)
{
    int64_t ahead = (int64_t)o_id - account->undelivered_o_id - allowance->lead;
    account->undelivered_o_id++;
    if (ahead >= 0 && (ahead > 0 || allowance->gaps)) {
        uint64_t skipped = ahead < GAP_BITS ? (UINT64_C(1) << ahead) - 1 : UINT64_MAX;
        allowance->gaps = ((ahead < GAP_BITS ? allowance->gaps << ahead : 0) | skipped) << 1;
        allowance->lead += (int32_t)ahead;
    } else if (ahead < 0) { // replies can arrive out of order
        uint64_t bit = -ahead <= GAP_BITS ? UINT64_C(1) << (-ahead - 1) : 0;
        allowance->may_have_repeated |= !(allowance->gaps & bit);
        allowance->gaps &= ~bit;
        allowance->lead--;
    }
}

// If a Delivery's outcome is unknown, it may have delivered an order in any of the districts.
static void count_delivery(struct ledger *ledger, const struct transaction *delivery, bool is_known)
{
    for (uint32_t d_id = 1; d_id <= TPCC_DISTRICTS; d_id++) {
        size_t index = index_of(ledger, delivery->w_id, d_id);
        if (!is_known)
            ledger->allowances[index].unknown_deliveries++;
        else if (delivery->output.delivery.o_ids[d_id - 1] != 0)
            count_delivered_order(&ledger->accounts[index], &ledger->allowances[index],
                                  delivery->output.delivery.o_ids[d_id - 1]);
    }
}

void ledger_count(struct ledger *ledger, const struct transaction *transaction,
                  enum attempt_outcome ending, int64_t latency_ns)
{
    bool is_known = ending == ATTEMPT_COMMITTED;
    if (!is_known && ending != ATTEMPT_UNKNOWN)
        return;
    if (!is_known)
        unknown_commits_add(&ledger->unknown, transaction, latency_ns);
    if (transaction->type == TRANSACTION_NEW_ORDER)
        count_new_order(ledger, transaction, is_known);
    else if (transaction->type == TRANSACTION_PAYMENT)
        count_payment(ledger, transaction, is_known);
    else if (transaction->type == TRANSACTION_DELIVERY)
        count_delivery(ledger, transaction, is_known);
}

struct unknown_commits *ledger_unknown_commits(struct ledger *ledger)
{
    return &ledger->unknown;
}

void ledger_mark_unknown_resolved(struct ledger *ledger)
{
    ledger->is_resolved = true;
    for (size_t i = 0; i < ledger->unknown.count; i++) {
        const struct unknown_commit *commit = &ledger->unknown.commits[i];
        if (!commit->took_effect)
            continue;
        struct allowance *allowance =
            &ledger->allowances[index_of(ledger, commit->w_id, commit->d_id)];
        allowance->found_cents += commit->amount_cents;
        allowance->found_orders += commit->amount_cents == 0;
    }
}

// Each district will add its value after the run, so the balance starts at minus the sum of the
// values before the run.
static Pb__Balance *begin_balance(uint64_t opening, struct arena *arena)
{
    Pb__Balance *balance = message_new(arena, &pb__balance__descriptor);
    balance->acknowledged = 0 - opening;
    balance->growth = (int64_t)balance->acknowledged;
    return balance;
}

Pb__Reconciliation *ledger_begin_result(const struct ledger *ledger, struct arena *arena)
{
    Pb__Reconciliation *result = message_new(arena, &pb__reconciliation__descriptor);
    result->bounds_hidden = true;
    result->orders = begin_balance(ledger->opening_o_ids, arena);
    result->payment_cents = begin_balance(ledger->opening_cents, arena);
    result->delivered_orders = begin_balance(ledger->opening_undelivered_o_ids, arena);
    result->last_orders = message_new(arena, &pb__balance__descriptor);
    return result;
}

struct balance_entry {
    int64_t found;
    int64_t expected;
    uint64_t unknown;
    uint64_t rounding;
    uint64_t took_effect; // how much of `unknown` is known to have committed
    bool hides_nothing;   // the rest of `unknown` cannot be hiding a lost commit
};

static void add_entry(Pb__Balance *balance, const struct district_reading *reading,
                      struct balance_entry entry)
{
    __int128 difference = (__int128)entry.found - entry.expected;
    __int128 shortfall = entry.took_effect - difference - entry.rounding;
    __int128 excess = difference - entry.unknown - entry.rounding;

    balance->growth = (int64_t)((uint64_t)balance->growth + (uint64_t)entry.found);
    balance->acknowledged += (uint64_t)entry.expected;
    balance->unknown += entry.unknown;
    balance->rounding += entry.rounding;
    if (!entry.hides_nothing)
        balance->hidden_at_most +=
            entry.unknown -
            (uint64_t)MIN(MAX(difference, (__int128)entry.took_effect), (__int128)entry.unknown);
    if (2 * entry.rounding >= SMALLEST_PAYMENT_CENTS)
        balance->hidden_at_most += 2 * entry.rounding;
    if (shortfall > 0)
        balance->lost_at_least += (uint64_t)shortfall;
    if (excess > 0)
        balance->unexplained += (uint64_t)excess;
    if ((shortfall > 0 || excess > 0) && balance->first_w_id == 0) {
        balance->first_w_id = reading->w_id;
        balance->first_d_id = reading->d_id;
    }
}

// Returns the largest error that a floating-point d_ytd can have. Each addition may be off by half
// a unit in the last place, and each reading by half a cent.
static uint64_t rounding_cents(const struct account *account, const struct allowance *allowance,
                               const struct district_reading *reading)
{
    if (allowance->roundings == 0 || reading->ytd_float_bits == 0)
        return 0;
    double largest_cents = fmax(fabs((double)account->ytd_cents) + (double)allowance->unknown_cents,
                                fabs((double)reading->ytd_cents));
    double cents = ldexp(largest_cents, -reading->ytd_float_bits) * (double)allowance->roundings;
    return 1 + (uint64_t)fmin(cents, largest_cents);
}

// Decides whether the unknown commits are fully accounted for. If the value grew by more than the
// commits that we found, our search missed one, perhaps because it committed afterwards.
static struct balance_entry resolved_entry(const struct ledger *ledger, struct balance_entry entry)
{
    __int128 difference = (__int128)entry.found - entry.expected;
    entry.hides_nothing =
        ledger->is_resolved && difference <= (__int128)entry.took_effect + entry.rounding;
    return entry;
}

void ledger_close_district(const struct ledger *ledger, const struct district_reading *reading,
                           Pb__Reconciliation *result)
{
    size_t index = index_of(ledger, reading->w_id, reading->d_id);
    const struct account *account = &ledger->accounts[index];
    const struct allowance *allowance = &ledger->allowances[index];
    struct balance_entry orders = {reading->next_o_id, account->next_o_id,
                                   allowance->unknown_orders,
                                   .took_effect = allowance->found_orders};
    struct balance_entry cents = {reading->ytd_cents, account->ytd_cents, allowance->unknown_cents,
                                  rounding_cents(account, allowance, reading),
                                  .took_effect = allowance->found_cents};
    struct balance_entry delivered = {
        reading->undelivered_o_id, account->undelivered_o_id, allowance->unknown_deliveries,
        .hides_nothing =
            !allowance->may_have_repeated &&
            reading->undelivered_o_id >= (int64_t)account->undelivered_o_id + allowance->lead};
    add_entry(result->orders, reading, resolved_entry(ledger, orders));
    add_entry(result->payment_cents, reading, resolved_entry(ledger, cents));
    add_entry(result->delivered_orders, reading, delivered);
    if (account->has_new_orders) // otherwise the district's last order is from before this run
        add_entry(result->last_orders, reading,
                  (struct balance_entry){.found = reading->has_whole_last_order, .expected = 1});
}
