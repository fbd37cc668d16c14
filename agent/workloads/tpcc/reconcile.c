#include "agent/workloads/tpcc/reconcile.h"

#include "agent/db/idle.h"
#include "agent/db/rows.h"
#include "agent/runtime/fiber.h"
#include "agent/workloads/tpcc/ledger.h"
#include "agent/workloads/tpcc/transactions/fields.h"
#include "common/base/clock.h"
#include "common/measure/catalog.h"
#include "reconcile.sql.h"

#include <stdlib.h>
#include <sys/param.h>

#define AUDIT_TIMEOUT_NS (30 * NS_PER_S)
#define RESOLVING_TIMEOUT_NS (15 * NS_PER_S)
#define RETRY_PAUSE_NS (250 * NS_PER_MS)
// Before the run we retry only this long, because a database that is down then is an error, not an
// outage to wait out.
#define OPENING_PATIENCE_NS (3 * NS_PER_S)

enum {
    WAREHOUSES_PER_QUERY = 100
};

struct audit {
    struct ledger *ledger;
    const struct agent_run *run;
    Pb__Reconciliation *result; // NULL during the audit before the run
    int64_t patience_ns;        // how long to keep retrying if the database is down
    int64_t last_deadline_ns;
    int64_t deadline_ns; // the deadline of the current query
    struct db *db;
    uint32_t endpoint;
    struct db_error error;
    bool has_tried_to_resolve;
    bool may_have_prepared; // prepared transactions may be pending, whose rows we cannot see yet
};

static void disconnect(struct audit *audit)
{
    db_close(audit->db);
    audit->db = NULL;
}

static const struct db_rows *ask(struct audit *audit, const char *sql)
{
    return db_query(audit->db, sql, DB_NO_VALUES, audit->deadline_ns, &audit->error);
}

// Makes Citus finish any pending two-phase commits. It acknowledges such a commit even if a worker
// died before the second phase, and the rows then stay invisible until Citus's next recovery pass,
// which by default comes within a minute.
static void finish_prepared_commits(struct audit *audit)
{
    const struct db_rows *rows = ask(audit, RECONCILE_SQL_CAN_RECOVER);
    if (!rows || db_row_count(rows) == 0 || ask(audit, RECONCILE_SQL_RECOVER) ||
        db_is_broken(audit->db))
        return;
    rows = ask(audit, RECONCILE_SQL_NONE_PREPARED);
    audit->may_have_prepared |= !rows || !db_get_bool(rows, 0, 0);
}

// Looks up which unknown commits took effect. This must come before reading the districts, so that
// the reading includes every commit that is found here. If it fails, the commits stay unknown. It
// is tried again only if the connection broke.
static void resolve_unknown_commits(struct audit *audit)
{
    if (audit->has_tried_to_resolve)
        return;
    int64_t deadline_ns = MIN(audit->deadline_ns, clock_now_ns() + RESOLVING_TIMEOUT_NS);
    bool is_resolved =
        unknown_commits_resolve(ledger_unknown_commits(audit->ledger), audit->db, deadline_ns);
    if (is_resolved)
        ledger_mark_unknown_resolved(audit->ledger);
    audit->has_tried_to_resolve =
        is_resolved || !db_is_broken(audit->db) || clock_now_ns() >= deadline_ns;
}

// Makes one attempt to read a range of districts. If the run spreads its connections over all
// endpoints, any endpoint can answer, so each attempt tries the next one.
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
        if (any_will_do && run->layout.endpoints > 1) // leave time to try the others
            deadline_ns = MIN(deadline_ns, clock_now_ns() + AUDIT_TIMEOUT_NS / 3);
        audit->endpoint = endpoint;
        audit->db = db_idle_take(run->database, endpoint, deadline_ns);
        if (!audit->db)
            audit->db = db_connect(run->database, endpoint, deadline_ns, &audit->error);
        if (audit->db && audit->result) {
            finish_prepared_commits(audit);
            resolve_unknown_commits(audit);
        } else if (audit->db &&
                   !unknown_commits_open(ledger_unknown_commits(audit->ledger), audit->db,
                                         audit->deadline_ns, &audit->error)) {
            return NULL;
        }
    }
    if (!audit->db)
        return NULL;
    bool needs_last_order = audit->result && run->settings->deck[TRANSACTION_NEW_ORDER] > 0;
    return db_query(audit->db, RECONCILE_SQL_DISTRICTS,
                    DB_VALUES(db_int4(first_w_id), db_int4(last_w_id), db_bool(needs_last_order)),
                    audit->deadline_ns, &audit->error);
}

static const struct db_rows *query(struct audit *audit, const struct pool_layout *pool,
                                   uint32_t first_w_id, uint32_t last_w_id)
{
    // Each query has its own deadline, so that we soon give up on a database that has stopped
    // answering, however many warehouses remain.
    int64_t now_ns = clock_now_ns();
    int64_t allowed_ns = AUDIT_TIMEOUT_NS + (last_w_id - first_w_id + 1) * AUDIT_NS_PER_UNIT;
    audit->deadline_ns = MIN(now_ns + allowed_ns, audit->last_deadline_ns);
    int64_t retry_until_ns = MIN(now_ns + audit->patience_ns, audit->deadline_ns);
    for (uint32_t tries = 0;; tries++) {
        const struct db_rows *rows = try_query(audit, pool, tries, first_w_id, last_w_id);
        if (rows)
            return rows;
        disconnect(audit);
        int64_t retry_ns = clock_now_ns() + RETRY_PAUSE_NS;
        if (audit->error.kind == DB_PERMANENT || retry_ns >= retry_until_ns ||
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
            struct district_reading reading = {
                .w_id = w_id,
                .d_id = d_id,
                .next_o_id = db_get_int(rows, row, 2),
                .ytd_cents = db_get_scaled(rows, row, 3, SCALE_MONEY),
                .undelivered_o_id = db_get_int(rows, row, 4),
                .has_whole_last_order = db_get_bool(rows, row, 5),
                .ytd_float_bits = (int)db_get_int(rows, row, 6),
            };
            if (audit->result)
                ledger_close_district(audit->ledger, &reading, audit->result);
            else
                ledger_open_district(audit->ledger, &reading);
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

static bool falls_short(const Pb__Reconciliation *result)
{
    return result->orders->lost_at_least || result->payment_cents->lost_at_least ||
           result->delivered_orders->lost_at_least || result->last_orders->lost_at_least;
}

static bool read_all(const struct agent_run *run, struct ledger *ledger, Pb__Reconciliation *result,
                     int64_t patience_ns, struct error *error)
{
    struct audit audit = {
        .ledger = ledger,
        .run = run,
        .result = result,
        .patience_ns = patience_ns,
        .last_deadline_ns = clock_now_ns() + AUDIT_TIMEOUT_NS + catalog_audit_ns(run->settings),
    };
    bool ok = true;
    for (uint32_t index = 0; ok && index < run->layout.pool_count; index++)
        ok = read_pool(&audit, &run->layout.pools[index]);
    disconnect(&audit);
    if (ok && result && audit.may_have_prepared && falls_short(result))
        return error_set(
            error, "some commits do not show, but may only be waiting as prepared transactions, "
                   "which this role could not finish; grant it EXECUTE on the function "
                   "recover_prepared_transactions(), and run again");
    if (!ok)
        *error = audit.error.error;
    return ok;
}

void *reconcile_before(const struct agent_run *run, struct error *error)
{
    struct ledger *ledger = ledger_new(run->share->first_unit, share_units(run->share));
    if (read_all(run, ledger, NULL, OPENING_PATIENCE_NS, error))
        return ledger;
    free(ledger);
    error_wrap(error, "cannot read the districts before the run");
    return NULL;
}

Pb__Reconciliation *reconcile_after(const struct agent_run *run, struct arena *arena)
{
    Pb__Reconciliation *result = ledger_begin_result(run->accounts, arena);
    struct error error;
    if (!read_all(run, run->accounts, result, AUDIT_TIMEOUT_NS, &error)) {
        pb__reconciliation__init(result);
        result->error = arena_text(arena, error.message);
    }
    return result;
}
