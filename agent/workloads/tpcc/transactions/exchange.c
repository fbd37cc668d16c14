#include "agent/workloads/tpcc/transactions/exchange.h"

#include "agent/db/rows.h"
#include "common/base/text.h"

#include <assert.h>
#include <stdlib.h>

#define NO_DATA_FOUND "P0002"

static const struct db_statement begin[][2] = {
    [PB__ISOLATION__REPEATABLE_READ] = {{.sql = "BEGIN ISOLATION LEVEL REPEATABLE READ"},
                                        {.sql = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}},
    [PB__ISOLATION__SERIALIZABLE] = {{.sql = "BEGIN ISOLATION LEVEL SERIALIZABLE"},
                                     {.sql = "BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY"}},
    [PB__ISOLATION__READ_COMMITTED] = {{.sql = "BEGIN ISOLATION LEVEL READ COMMITTED"},
                                       {.sql = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY"}},
};
static const struct db_statement commit = {.sql = "COMMIT"};
static const struct db_statement roll_back = {.sql = "ROLLBACK"};

void exchange_list_control(Pb__Isolation isolation,
                           const struct db_statement *statements[CONTROL_STATEMENTS])
{
    statements[0] = &begin[isolation][false];
    statements[1] = &begin[isolation][true];
    statements[2] = &commit;
    statements[3] = &roll_back;
}

bool exchange_is_interactive(const struct exchange *exchange)
{
    return exchange->workload->sql == PB__SQL_MODE__INTERACTIVE ||
           exchange->workload->sql == PB__SQL_MODE__STANDARD;
}

static void name_customer(struct text *rows, const struct customer_choice *customer)
{
    if (customer->c_id)
        text_add(rows, "customer %u", customer->c_id);
    else
        text_add(rows, "the customer named %s", customer->c_last);
    text_add(rows, " of warehouse %u, district %u", customer->w_id, customer->d_id);
}

// Lists the rows that might be missing, for an error message. The server does not say which lookup
// found nothing, so this names every row that the transaction's input refers to.
static void name_rows(struct text *rows, const struct transaction *transaction)
{
    const struct new_order_input *order = &transaction->input.new_order;
    switch (transaction->type) {
    case TRANSACTION_NEW_ORDER:
        text_add(rows, "district %u, its customer %u, or the item or stock row of one of the items",
                 order->d_id, order->c_id);
        for (size_t i = 0; i < order->line_count; i++)
            text_add(rows, "%s %u", i ? "," : "", order->lines[i].i_id);
        break;
    case TRANSACTION_PAYMENT:
        text_add(rows, "district %u, or ", transaction->input.payment.d_id);
        name_customer(rows, &transaction->input.payment.customer);
        break;
    case TRANSACTION_ORDER_STATUS:
        text_add(rows, "the last order of ");
        name_customer(rows, &transaction->input.order_status);
        break;
    case TRANSACTION_DELIVERY:
        text_add(rows, "the order, lines or customer of a district's oldest new order");
        break;
    default:
        text_add(rows, "district %u", transaction->input.stock_level.d_id);
    }
}

void exchange_fail_for_missing_row(struct exchange *exchange)
{
    exchange->failed = true;
    *exchange->error = (struct db_error){.kind = DB_OTHER, .sqlstate = NO_DATA_FOUND};
    struct text rows = {0};
    name_rows(&rows, exchange->transaction);
    error_set(
        &exchange->error->error,
        "%s in warehouse %u needs a row that is missing (%s); `orderstorm check` examines the data",
        tpcc_rules[exchange->transaction->type].title, exchange->transaction->w_id, rows.bytes);
    free(rows.bytes);
}

// When one of our lookups finds no row, the server reports a NOT NULL violation, a foreign key
// violation or "no data found".
static bool means_missing_row(const char *sqlstate)
{
    return strcmp(sqlstate, "23502") == 0 || strcmp(sqlstate, "23503") == 0 ||
           strcmp(sqlstate, NO_DATA_FOUND) == 0;
}

static void read_answers(struct exchange *exchange)
{
    for (size_t i = 0; i < exchange->pending_count; i++) {
        const struct pending_step *pending = &exchange->pending[i];
        struct fields row = {.rows = db_answer(exchange->db, pending->answer)};
        if (db_row_count(row.rows) == 0) {
            exchange_fail_for_missing_row(exchange);
            return;
        }
        pending->step->read(&row, exchange->transaction);
    }
    exchange->pending_count = 0;
    exchange->failed = !db_check_reads(exchange->db, exchange->error);
}

static bool round_trip(struct exchange *exchange, bool commits)
{
    // A read-only transaction changes nothing, so its outcome is not in doubt even if its COMMIT
    // gets no answer.
    bool answered = commits && !exchange->read_only
                        ? db_round_trip_commit(exchange->db, exchange->deadline_ns, exchange->error)
                        : db_round_trip(exchange->db, exchange->deadline_ns, exchange->error);
    if (answered)
        read_answers(exchange);
    else if (exchange->error->kind == DB_OTHER && means_missing_row(exchange->error->sqlstate))
        exchange_fail_for_missing_row(exchange);
    else
        exchange->failed = true;
    return !exchange->failed;
}

static void queue(struct exchange *exchange, const struct step *step, const struct db_value *values,
                  size_t count)
{
    assert(exchange->pending_count < MAX_PENDING_STEPS);
    exchange->pending[exchange->pending_count++] =
        (struct pending_step){step, db_send(exchange->db, &step->statement, values, count)};
}

void exchange_begin(struct exchange *exchange)
{
    db_send(exchange->db, &begin[exchange->workload->isolation][exchange->read_only], DB_NO_VALUES);
    if (exchange_is_interactive(exchange))
        round_trip(exchange, false);
}

void exchange_send(struct exchange *exchange, const struct step *step,
                   const struct db_value *values, size_t count)
{
    if (exchange->failed)
        return;
    queue(exchange, step, values, count);
    if (exchange_is_interactive(exchange))
        round_trip(exchange, false);
}

void exchange_send_insert(struct exchange *exchange, const struct step *step,
                          const struct db_value *values, size_t count)
{
    if (!exchange->failed)
        db_send(exchange->db, &step->statement, values, count);
}

const struct db_rows *exchange_ask(struct exchange *exchange, const struct db_statement *statement,
                                   const struct db_value *values, size_t count)
{
    if (exchange->failed)
        return NULL;
    size_t answer = db_send(exchange->db, statement, values, count);
    return round_trip(exchange, false) ? db_answer(exchange->db, answer) : NULL;
}

bool exchange_wait(struct exchange *exchange)
{
    return !exchange->failed && (exchange->pending_count == 0 || round_trip(exchange, false));
}

void exchange_commit(struct exchange *exchange)
{
    if (exchange->failed)
        return;
    db_send(exchange->db, &commit, DB_NO_VALUES);
    round_trip(exchange, true);
}

void exchange_roll_back(struct exchange *exchange)
{
    if (exchange->failed)
        return;
    db_send(exchange->db, &roll_back, DB_NO_VALUES);
    round_trip(exchange, false);
}

bool exchange_call(struct exchange *exchange, const struct step *call,
                   const struct db_value *values, size_t count)
{
    exchange->pending[exchange->pending_count++] =
        (struct pending_step){call, db_send_call(exchange->db, &call->statement, values, count)};
    return round_trip(exchange, true);
}
