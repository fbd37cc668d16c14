#include "agent/workloads/tpcc/transactions/profile.h"
#include "stock_level.sql.h"

static void read_count(struct fields *row, struct transaction *transaction)
{
    transaction->output.stock_level.low_stock = fields_count(row);
}

static const struct step count_low_stock = {
    "count_low_stock",
    {STOCK_LEVEL_SQL_COUNT_LOW_STOCK, {DB_INT4, DB_INT4, DB_INT4}},
    read_count,
};
static const struct step call = {
    .statement = {STOCK_LEVEL_SQL_CALL, {DB_INT4, DB_INT4, DB_INT4, DB_INT4}},
    .read = read_count,
};

static void run_steps(struct exchange *exchange)
{
    const struct stock_level_input *input = &exchange->transaction->input.stock_level;
    exchange_begin(exchange);
    exchange_send(exchange, &count_low_stock,
                  DB_VALUES(db_int4(exchange->transaction->w_id), db_int4(input->d_id),
                            db_int4(input->threshold)));
    exchange_commit(exchange);
}

static void run_call(struct exchange *exchange)
{
    const struct stock_level_input *input = &exchange->transaction->input.stock_level;
    exchange_call(exchange, &call,
                  DB_VALUES(ISOLATION_VALUE(exchange), db_int4(exchange->transaction->w_id),
                            db_int4(input->d_id), db_int4(input->threshold)));
}

const struct profile stock_level_profile = {
    .steps = {&count_low_stock},
    .run_steps = run_steps,
    .procedure_sql = STOCK_LEVEL_SQL_PROCEDURE,
    .call = &call,
    .run_call = run_call,
};
