#include "agent/workloads/tpcc/ledger.h"

#include "common/base/message.h"

#include <math.h>
#include <stdlib.h>

// The first reading plus what was acknowledged since. Order numbers are SQL integers.
struct account {
    int64_t ytd_cents;
    uint32_t undelivered_o_id;
    uint32_t next_o_id : 31;
    uint32_t has_new_orders : 1;
};

_Static_assert(sizeof(struct account) == 16, "docs/performance.md counts on it");

// Kept apart from the accounts: few are ever written, so their pages take no memory.
struct allowance {
    uint64_t unknown_cents;
    uint64_t roundings; // of a d_ytd that is a float
    uint32_t unknown_orders;
    uint32_t unknown_deliveries;
};

struct ledger {
    uint32_t first_w_id;
    bool has_float_ytd;
    // Sums of the first readings, modulo 2^64.
    uint64_t opening_o_ids;
    uint64_t opening_cents;
    uint64_t opening_undelivered_o_ids;
    struct allowance *allowances; // follow the accounts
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

// The money goes to the terminal's district, wherever the customer lives.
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

// Without an answer, any district may have been served.
static void count_delivery(struct ledger *ledger, const struct transaction *delivery, bool is_known)
{
    for (uint32_t d_id = 1; d_id <= TPCC_DISTRICTS; d_id++) {
        size_t index = index_of(ledger, delivery->w_id, d_id);
        if (!is_known)
            ledger->allowances[index].unknown_deliveries++;
        else if (delivery->output.delivery.o_ids[d_id - 1] != 0)
            ledger->accounts[index].undelivered_o_id++;
    }
}

void ledger_count(struct ledger *ledger, const struct transaction *transaction,
                  enum attempt_outcome ending)
{
    bool is_known = ending == ATTEMPT_COMMITTED;
    if (!is_known && ending != ATTEMPT_UNKNOWN)
        return;
    if (transaction->type == TRANSACTION_NEW_ORDER)
        count_new_order(ledger, transaction, is_known);
    else if (transaction->type == TRANSACTION_PAYMENT)
        count_payment(ledger, transaction, is_known);
    else if (transaction->type == TRANSACTION_DELIVERY)
        count_delivery(ledger, transaction, is_known);
}

// Districts add their closing values, so a balance starts at minus the opening ones.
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
};

static void add_entry(Pb__Balance *balance, const struct district_reading *reading,
                      struct balance_entry entry)
{
    __int128 difference = (__int128)entry.found - entry.expected;
    __int128 shortfall = -difference - entry.rounding;
    __int128 excess = difference - entry.unknown - entry.rounding;

    balance->growth = (int64_t)((uint64_t)balance->growth + (uint64_t)entry.found);
    balance->acknowledged += (uint64_t)entry.expected;
    balance->unknown += entry.unknown;
    balance->rounding += entry.rounding;
    if (shortfall > 0)
        balance->lost_at_least += (uint64_t)shortfall;
    if (excess > 0)
        balance->unexplained += (uint64_t)excess;
    if ((shortfall > 0 || excess > 0) && balance->first_w_id == 0) {
        balance->first_w_id = reading->w_id;
        balance->first_d_id = reading->d_id;
    }
}

// Each addition may be off by half a unit in the last place, and each reading by half a cent.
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

void ledger_close_district(const struct ledger *ledger, const struct district_reading *reading,
                           Pb__Reconciliation *result)
{
    size_t index = index_of(ledger, reading->w_id, reading->d_id);
    const struct account *account = &ledger->accounts[index];
    const struct allowance *allowance = &ledger->allowances[index];
    add_entry(result->orders, reading,
              (struct balance_entry){reading->next_o_id, account->next_o_id,
                                     allowance->unknown_orders, 0});
    add_entry(result->payment_cents, reading,
              (struct balance_entry){reading->ytd_cents, account->ytd_cents,
                                     allowance->unknown_cents,
                                     rounding_cents(account, allowance, reading)});
    add_entry(result->delivered_orders, reading,
              (struct balance_entry){reading->undelivered_o_id, account->undelivered_o_id,
                                     allowance->unknown_deliveries, 0});
    if (account->has_new_orders) // otherwise the last order is not this run's
        add_entry(result->last_orders, reading,
                  (struct balance_entry){.found = reading->has_whole_last_order, .expected = 1});
}
