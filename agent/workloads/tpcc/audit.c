#include "agent/workloads/tpcc/audit.h"

#include "agent/db/db.h"
#include "agent/runtime/fiber.h"
#include "common/base/clock.h"
#include "common/base/message.h"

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

struct audit {
    const struct part *part;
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
    const struct part *part = audit->part;
    bool any_will_do = part->workload->routing == PB__ROUTING__SPREAD;
    uint32_t endpoint = layout_endpoint(&part->layout, part->workload, pool, tries);
    if (endpoint != audit->endpoint && !any_will_do)
        disconnect(audit);
    if (!audit->db) {
        int64_t deadline_ns = audit->deadline_ns;
        if (any_will_do && part->layout.endpoints > 1) // leave time for the others
            deadline_ns = MIN(deadline_ns, clock_now_ns() + AUDIT_TIMEOUT_NS / 3);
        audit->endpoint = endpoint;
        audit->db = db_connect(part->database, endpoint, deadline_ns, &audit->error);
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
                ledger_close(audit->part->ledger, w_id, d_id, next_o_id, audit->result);
            else
                ledger_open(audit->part->ledger, w_id, d_id, next_o_id);
        }
    }
    return db_check_reads(audit->db, &audit->error);
}

static bool read_pool(struct audit *audit, const struct pool_layout *pool)
{
    uint32_t last_w_id = pool->first_warehouse + pool->warehouses - 1;
    for (uint32_t w_id = pool->first_warehouse; w_id <= last_w_id; w_id += WAREHOUSES_PER_QUERY) {
        if (!read_districts(audit, pool, w_id, MIN(w_id + WAREHOUSES_PER_QUERY - 1, last_w_id)))
            return false;
    }
    return true;
}

static bool read_all(const struct part *part, Pb__Reconciliation *result, int64_t patience_ns,
                     struct error *error)
{
    int64_t now_ns = clock_now_ns();
    struct audit audit = {
        .part = part,
        .result = result,
        .retry_until_ns = now_ns + patience_ns,
        .deadline_ns = now_ns + AUDIT_TIMEOUT_NS,
    };
    bool ok = true;
    for (uint32_t index = 0; ok && index < part->layout.pool_count; index++)
        ok = read_pool(&audit, &part->layout.pools[index]);
    disconnect(&audit);
    if (!ok)
        *error = audit.error.error;
    return ok;
}

bool audit_open(const struct part *part, struct error *error)
{
    return read_all(part, NULL, OPENING_PATIENCE_NS, error) ||
           error_wrap(error, "cannot read the districts' order numbers");
}

Pb__Reconciliation *audit_close(const struct part *part, struct arena *arena)
{
    Pb__Reconciliation *result = message_new(arena, &pb__reconciliation__descriptor);
    struct error error;
    if (!read_all(part, result, AUDIT_TIMEOUT_NS, &error)) {
        pb__reconciliation__init(result);
        result->error = arena_text(arena, error.message);
    }
    return result;
}
