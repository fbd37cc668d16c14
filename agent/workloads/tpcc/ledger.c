#include "agent/workloads/tpcc/ledger.h"

#include <stdlib.h>

struct account {
    int64_t first_o_id;
    uint32_t acknowledged;
    uint32_t unknown;
};

struct ledger {
    uint32_t first_warehouse;
    struct account *accounts;
};

struct ledger *ledger_new(const Pb__Share *share)
{
    size_t warehouses = share->last_unit - share->first_unit + 1;
    struct ledger *ledger = memory_new(1, sizeof *ledger);
    ledger->first_warehouse = share->first_unit;
    ledger->accounts = memory_new(warehouses * TPCC_DISTRICTS, sizeof *ledger->accounts);
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (ledger)
        free(ledger->accounts);
    free(ledger);
}

static struct account *account_of(const struct ledger *ledger, uint32_t w_id, uint32_t d_id)
{
    return &ledger->accounts[(size_t)(w_id - ledger->first_warehouse) * TPCC_DISTRICTS + d_id - 1];
}

void ledger_open(struct ledger *ledger, uint32_t w_id, uint32_t d_id, int64_t next_o_id)
{
    *account_of(ledger, w_id, d_id) = (struct account){.first_o_id = next_o_id};
}

void ledger_count(struct ledger *ledger, const struct transaction *transaction,
                  enum job_ending ending)
{
    if (transaction->type != TRANSACTION_NEW_ORDER)
        return;
    struct account *account =
        account_of(ledger, transaction->w_id, transaction->input.new_order.d_id);
    account->acknowledged += ending == JOB_COMMITTED;
    account->unknown += ending == JOB_UNKNOWN;
}

void ledger_close(const struct ledger *ledger, uint32_t w_id, uint32_t d_id, int64_t next_o_id,
                  Pb__Reconciliation *result)
{
    const struct account *account = account_of(ledger, w_id, d_id);
    int64_t growth = next_o_id - account->first_o_id;
    int64_t shortfall = account->acknowledged - growth;
    int64_t excess = growth - account->acknowledged - account->unknown;

    result->growth += growth;
    result->acknowledged += account->acknowledged;
    result->unknown += account->unknown;
    if (shortfall > 0)
        result->lost_at_least += (uint64_t)shortfall;
    if (excess > 0)
        result->unexplained += (uint64_t)excess;
    if ((shortfall > 0 || excess > 0) && result->first_w_id == 0) {
        result->first_w_id = w_id;
        result->first_d_id = d_id;
    }
}
