#include "agent/workloads/tpcc/transactions/profile.h"
#include "delivery.sql.h"

static void read_district(struct fields *row, struct transaction *transaction)
{
    uint32_t d_id = fields_count(row);
    if (d_id >= 1 && d_id <= TPCC_DISTRICTS)
        transaction->output.delivery.o_ids[d_id - 1] = fields_count(row);
}

static void read_call(struct fields *row, struct transaction *transaction)
{
    int64_t o_ids[TPCC_MAX_ORDER_LINES] = {0};
    fields_numbers(row, 0, o_ids);
    for (size_t i = 0; i < TPCC_DISTRICTS; i++)
        transaction->output.delivery.o_ids[i] = (uint32_t)o_ids[i];
}

static const struct step deliver_district = {
    "deliver_district",
    {DELIVERY_SQL_DELIVER_DISTRICT, {DB_INT4, DB_INT4, DB_INT4}},
    read_district,
};
static const struct step call = {
    .statement = {DELIVERY_SQL_CALL, {DB_INT4, DB_INT4, DB_INT4}},
    .read = read_call,
};

static void run_steps(struct exchange *exchange)
{
    struct db_value w_id = db_int4(exchange->transaction->w_id);
    struct db_value carrier_id = db_int4(exchange->transaction->input.delivery.carrier_id);

    exchange_begin(exchange);
    for (uint32_t d_id = 1; d_id <= TPCC_DISTRICTS; d_id++)
        exchange_send(exchange, &deliver_district, DB_VALUES(w_id, db_int4(d_id), carrier_id));
    if (exchange_wait(exchange))
        exchange_commit(exchange);
}

static void run_call(struct exchange *exchange)
{
    const struct transaction *transaction = exchange->transaction;
    exchange_call(exchange, &call,
                  DB_VALUES(ISOLATION_VALUE(exchange), db_int4(transaction->w_id),
                            db_int4(transaction->input.delivery.carrier_id)));
}

const struct profile delivery_profile = {
    .steps = {&deliver_district},
    .run_steps = run_steps,
    .procedure_sql = DELIVERY_SQL_PROCEDURE,
    .call = &call,
    .run_call = run_call,
};
