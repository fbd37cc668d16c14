#include "agent/workloads/tpcc/reconcile.h"

#include "agent/runtime/fiber.h"
#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/measure/catalog.h"

#include <stdlib.h>
#include <sys/param.h>

#define AUDIT_TIMEOUT_NS (30 * NS_PER_S)
#define RETRY_PAUSE_NS (250 * NS_PER_MS)
// Before the run, a database that is down is an error rather than an outage.
#define OPENING_PATIENCE_NS (3 * NS_PER_S)

enum {
    WAREHOUSES_PER_QUERY = 1000
};

static const char districts_sql[] = "SELECT d_w_id, d_id, d_next_o_id FROM {schema}.district "
                                    "WHERE d_w_id BETWEEN $1 AND $2 ORDER BY d_w_id, d_id";

struct account {
    int64_t first_o_id;
    uint32_t acknowledged;
    uint32_t unknown;
};

struct ledger {
    uint32_t first_w_id;
    struct account accounts[];
};

static struct account *account_of(struct ledger *ledger, uint32_t w_id, uint32_t d_id)
{
    return &ledger->accounts[(size_t)(w_id - ledger->first_w_id) * TPCC_DISTRICTS + d_id - 1];
}

void reconcile_count(struct ledger *ledger, const struct transaction *transaction,
                     enum attempt_outcome ending)
{
    if (transaction->type != TRANSACTION_NEW_ORDER)
        return;
    struct account *account =
        account_of(ledger, transaction->w_id, transaction->input.new_order.d_id);
    account->acknowledged += ending == ATTEMPT_COMMITTED;
    account->unknown += ending == ATTEMPT_UNKNOWN;
}

static void close_account(struct ledger *ledger, uint32_t w_id, uint32_t d_id, int64_t next_o_id,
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

struct audit {
    struct ledger *ledger;
    const struct agent_run *run;
    Pb__Reconciliation *result; // NULL before the run
    int64_t retry_until_ns;
    int64_t deadline_ns;
    struct db *db;
    uint32_t endpoint;
    struct db_error error;
};

static void disconnect(struct audit *audit)
{
    db_close(audit->db);
    audit->db = NULL;
}

// With spread connections any endpoint will do, so each try takes the next.
static const struct db_rows *try_query(struct audit *audit, const struct pool_layout *pool,
                                       uint32_t tries, uint32_t first_w_id, uint32_t last_w_id)
{
    const struct agent_run *run = audit->run;
    bool any_will_do = run->settings->routing == PB__ROUTING__SPREAD;
    uint32_t endpoint = layout_endpoint(&run->layout, run->settings, pool, tries);
    if (endpoint != audit->endpoint && !any_will_do)
        disconnect(audit);
    if (!audit->db) {
        int64_t deadline_ns = audit->deadline_ns;
        if (any_will_do && run->layout.endpoints > 1) // leave time for the others
            deadline_ns = MIN(deadline_ns, clock_now_ns() + AUDIT_TIMEOUT_NS / 3);
        audit->endpoint = endpoint;
        audit->db = db_connect(run->database, endpoint, deadline_ns, &audit->error);
    }
    if (!audit->db)
        return NULL;
    return db_query(audit->db, districts_sql, DB_VALUES(db_int4(first_w_id), db_int4(last_w_id)),
                    audit->deadline_ns, &audit->error);
}

static const struct db_rows *query(struct audit *audit, const struct pool_layout *pool,
                                   uint32_t first_w_id, uint32_t last_w_id)
{
    for (uint32_t tries = 0;; tries++) {
        const struct db_rows *rows = try_query(audit, pool, tries, first_w_id, last_w_id);
        if (rows)
            return rows;
        disconnect(audit);
        int64_t retry_ns = clock_now_ns() + RETRY_PAUSE_NS;
        if (audit->error.kind == DB_PERMANENT || retry_ns >= audit->retry_until_ns ||
            fiber_sleep_until(retry_ns) != WAIT_OK)
            return NULL;
    }
}

static bool read_districts(struct audit *audit, const struct pool_layout *pool, uint32_t first_w_id,
                           uint32_t last_w_id)
{
    const struct db_rows *rows = query(audit, pool, first_w_id, last_w_id);
    if (!rows)
        return false;
    size_t row = 0;
    for (uint32_t w_id = first_w_id; w_id <= last_w_id; w_id++) {
        for (uint32_t d_id = 1; d_id <= TPCC_DISTRICTS; d_id++, row++) {
            if (row == db_row_count(rows) || db_get_int(rows, row, 0) != w_id ||
                db_get_int(rows, row, 1) != d_id)
                return error_set(&audit->error.error,
                                 "district %u of warehouse %u is missing; load the data again",
                                 d_id, w_id);
            int64_t next_o_id = db_get_int(rows, row, 2);
            if (audit->result)
                close_account(audit->ledger, w_id, d_id, next_o_id, audit->result);
            else
                account_of(audit->ledger, w_id, d_id)->first_o_id = next_o_id;
        }
    }
    return db_check_reads(audit->db, &audit->error);
}

static bool read_pool(struct audit *audit, const struct pool_layout *pool)
{
    uint32_t last_w_id = pool->first_unit + pool->units - 1;
    for (uint32_t w_id = pool->first_unit; w_id <= last_w_id; w_id += WAREHOUSES_PER_QUERY) {
        if (!read_districts(audit, pool, w_id, MIN(w_id + WAREHOUSES_PER_QUERY - 1, last_w_id)))
            return false;
    }
    return true;
}

static bool read_all(const struct agent_run *run, struct ledger *ledger, Pb__Reconciliation *result,
                     int64_t patience_ns, struct error *error)
{
    int64_t now_ns = clock_now_ns();
    struct audit audit = {
        .ledger = ledger,
        .run = run,
        .result = result,
        .retry_until_ns = now_ns + patience_ns,
        .deadline_ns = now_ns + AUDIT_TIMEOUT_NS,
    };
    bool ok = true;
    for (uint32_t index = 0; ok && index < run->layout.pool_count; index++)
        ok = read_pool(&audit, &run->layout.pools[index]);
    disconnect(&audit);
    if (!ok)
        *error = audit.error.error;
    return ok;
}

void *reconcile_before(const struct agent_run *run, struct error *error)
{
    size_t districts = (size_t)share_units(run->share) * TPCC_DISTRICTS;
    struct ledger *ledger = memory_new(1, sizeof *ledger + districts * sizeof(struct account));
    ledger->first_w_id = run->share->first_unit;
    if (read_all(run, ledger, NULL, OPENING_PATIENCE_NS, error))
        return ledger;
    free(ledger);
    error_wrap(error, "cannot read the districts' order numbers");
    return NULL;
}

Pb__Reconciliation *reconcile_after(const struct agent_run *run, struct arena *arena)
{
    Pb__Reconciliation *result = message_new(arena, &pb__reconciliation__descriptor);
    struct error error;
    if (!read_all(run, run->accounts, result, AUDIT_TIMEOUT_NS, &error)) {
        pb__reconciliation__init(result);
        result->error = arena_text(arena, error.message);
    }
    return result;
}
