#include "agent/workloads/tpcc/unknown_commits.h"

#include "agent/db/rows.h"
#include "agent/workloads/tpcc/transactions/fields.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "unknown_commits.sql.h"

#include <stdlib.h>
#include <sys/param.h>

// The tolerance when matching a row's date to a transaction. After a failover the new server's
// clock may differ, and a proxy may forward a statement late.
#define CLOCK_ALLOWANCE_NS (10 * NS_PER_S)

struct search {
    struct unknown_commits *unknown;
    struct db *db;
    int64_t deadline_ns;
    struct db_error error;
};

struct history_row {
    int64_t w_id, d_id, c_w_id, c_d_id, c_id, amount_cents, date_us;
};

void unknown_commits_add(struct unknown_commits *unknown, const struct transaction *transaction,
                         int64_t latency_ns)
{
    int64_t now_ns = clock_now_ns();
    struct unknown_commit commit = {
        .w_id = transaction->w_id,
        .due_clock_ns = now_ns - latency_ns,
        .ended_clock_ns = now_ns,
    };
    if (transaction->type == TRANSACTION_NEW_ORDER) {
        const struct new_order_input *order = &transaction->input.new_order;
        commit.d_id = order->d_id;
        commit.customer.c_id = order->c_id;
        for (size_t i = 0; i < order->line_count; i++)
            commit.item_id_sum += order->lines[i].i_id;
    } else if (transaction->type == TRANSACTION_PAYMENT) {
        commit.d_id = transaction->input.payment.d_id;
        commit.customer = transaction->input.payment.customer;
        commit.amount_cents = transaction->input.payment.amount_cents;
    } else {
        return;
    }
    size_t index = unknown->count++;
    if (index < MOST_UNKNOWN_COMMITS)
        unknown->commits[index] = commit;
}

bool unknown_commits_open(struct unknown_commits *unknown, struct db *db, int64_t deadline_ns,
                          struct db_error *error)
{
    const struct db_rows *rows =
        db_query(db, UNKNOWN_COMMITS_SQL_NOW, DB_NO_VALUES, deadline_ns, error);
    if (!rows)
        return false;
    unknown->opening_date_us = db_get_timestamp(rows, 0, 0);
    unknown->opening_clock_ns = clock_now_ns();
    return db_check_reads(db, error);
}

// Converts a time on our clock to a date on the server's. The result is never before the run's
// start, so that we cannot match a row from an earlier run that had the same seed, and so the same
// inputs.
static int64_t server_date_us(const struct unknown_commits *unknown, int64_t clock_ns)
{
    return unknown->opening_date_us + MAX(clock_ns - unknown->opening_clock_ns, 0) / NS_PER_US;
}

static int64_t earliest_us(const struct search *search, const struct unknown_commit *commit)
{
    return server_date_us(search->unknown, commit->due_clock_ns - CLOCK_ALLOWANCE_NS);
}

static int64_t latest_us(const struct search *search, const struct unknown_commit *commit)
{
    return server_date_us(search->unknown, commit->ended_clock_ns + CLOCK_ALLOWANCE_NS);
}

// Runs a query that looks for the commit's row, and sets `took_effect` if it finds one.
static bool resolve_by(struct search *search, struct unknown_commit *commit, const char *sql,
                       const struct db_value *values, size_t count)
{
    const struct db_rows *rows =
        db_query(search->db, sql, values, count, search->deadline_ns, &search->error);
    commit->took_effect = rows && db_row_count(rows) > 0;
    return rows;
}

static bool resolve_order(struct search *search, struct unknown_commit *order)
{
    return resolve_by(
        search, order, UNKNOWN_COMMITS_SQL_FIND_ORDER,
        DB_VALUES(db_int4(order->w_id), db_int4(order->d_id), db_int4(order->customer.c_id),
                  db_timestamp(earliest_us(search, order)), db_timestamp(latest_us(search, order)),
                  db_int8(order->item_id_sum)));
}

// Reads the history rows that could belong to the unknown Payments, and copies them into the arena.
// Returns NULL on failure.
static struct history_row *read_history(struct search *search, struct arena *arena, size_t *count)
{
    const struct unknown_commits *unknown = search->unknown;
    int32_t *w_ids = arena_new(arena, unknown->count, sizeof *w_ids);
    int32_t *amounts = arena_new(arena, unknown->count, sizeof *amounts);
    for (size_t i = 0; i < unknown->count; i++) {
        w_ids[i] = (int32_t)unknown->commits[i].w_id;
        amounts[i] = (int32_t)unknown->commits[i].amount_cents;
    }
    const struct db_rows *rows = db_query(search->db, UNKNOWN_COMMITS_SQL_FIND_PAYMENTS,
                                          DB_VALUES(db_timestamp(unknown->opening_date_us),
                                                    db_int4_array(w_ids, unknown->count),
                                                    db_int4_array(amounts, unknown->count)),
                                          search->deadline_ns, &search->error);
    if (!rows)
        return NULL;
    *count = db_row_count(rows);
    struct history_row *history = arena_new(arena, *count + 1, sizeof *history);
    for (size_t i = 0; i < *count; i++)
        history[i] = (struct history_row){
            db_get_int(rows, i, 0),       db_get_int(rows, i, 1),
            db_get_int(rows, i, 2),       db_get_int(rows, i, 3),
            db_get_int(rows, i, 4),       db_get_scaled(rows, i, 5, SCALE_MONEY),
            db_get_timestamp(rows, i, 6),
        };
    return db_check_reads(search->db, &search->error) ? history : NULL;
}

static bool resolve_payment(struct search *search, struct unknown_commit *payment,
                            const struct history_row *history, size_t count)
{
    const struct customer_choice *customer = &payment->customer;
    payment->took_effect = false;
    for (const struct history_row *row = history; row < history + count && !payment->took_effect;
         row++) {
        if (row->amount_cents != payment->amount_cents || row->w_id != payment->w_id ||
            row->d_id != payment->d_id || row->c_w_id != customer->w_id ||
            row->c_d_id != customer->d_id || row->date_us < earliest_us(search, payment) ||
            row->date_us > latest_us(search, payment))
            continue;
        if (customer->c_id)
            payment->took_effect = row->c_id == customer->c_id;
        else if (!resolve_by(search, payment, UNKNOWN_COMMITS_SQL_HAS_NAME,
                             DB_VALUES(db_int4(row->c_w_id), db_int4(row->c_d_id),
                                       db_int4(row->c_id), db_text(customer->c_last))))
            return false;
    }
    return true;
}

bool unknown_commits_resolve(struct unknown_commits *unknown, struct db *db, int64_t deadline_ns)
{
    struct search search = {.unknown = unknown, .db = db, .deadline_ns = deadline_ns};
    struct arena arena = {0};
    struct history_row *history = NULL;
    size_t history_count = 0;
    bool ok = unknown->count <= MOST_UNKNOWN_COMMITS;
    for (size_t i = 0; ok && i < unknown->count; i++) {
        struct unknown_commit *commit = &unknown->commits[i];
        if (commit->amount_cents > 0 && !history)
            history = read_history(&search, &arena, &history_count);
        ok = commit->amount_cents > 0
                 ? history && resolve_payment(&search, commit, history, history_count)
                 : resolve_order(&search, commit);
    }
    arena_clear(&arena);
    return ok;
}
