#include "agent/workloads/tpcc/transactions/profile.h"
#include "chosen_customer.sql.h"
#include "order_status.sql.h"

static void read_lines(struct fields *row, struct order_status_output *output)
{
    int64_t items[TPCC_MAX_ORDER_LINES];
    int64_t suppliers[TPCC_MAX_ORDER_LINES] = {0};
    int64_t quantities[TPCC_MAX_ORDER_LINES] = {0};
    int64_t amounts_cents[TPCC_MAX_ORDER_LINES] = {0};
    int64_t delivery_dates[TPCC_MAX_ORDER_LINES] = {0};
    output->line_count = (uint32_t)fields_numbers(row, 0, items);
    fields_numbers(row, 0, suppliers);
    fields_numbers(row, 0, quantities);
    fields_numbers(row, SCALE_MONEY, amounts_cents);
    fields_numbers(row, SCALE_EPOCH, delivery_dates);
    for (size_t i = 0; i < output->line_count; i++)
        output->lines[i] = (struct order_line){
            .item = {(uint32_t)items[i], (uint32_t)suppliers[i], (uint32_t)quantities[i]},
            .ol_amount_cents = (uint32_t)amounts_cents[i],
            .ol_delivery_d = delivery_dates[i],
        };
}

static void read_status(struct fields *row, struct transaction *transaction)
{
    struct order_status_output *output = &transaction->output.order_status;
    fields_account(row, &output->customer);
    output->o_id = fields_count(row);
    output->o_entry_d = fields_date(row);
    output->o_carrier_id = fields_count(row);
    read_lines(row, output);
}

static const struct step last_order = {
    "last_order",
    {CHOSEN_CUSTOMER_SQL ORDER_STATUS_SQL_LAST_ORDER, {CUSTOMER_TYPES}},
    read_status,
};
static const struct step call = {
    .statement = {ORDER_STATUS_SQL_CALL, {DB_INT4, CUSTOMER_TYPES}},
    .read = read_status,
};

static void run_steps(struct exchange *exchange)
{
    const struct customer_choice *customer = &exchange->transaction->input.order_status;
    exchange_begin(exchange);
    exchange_send(exchange, &last_order, DB_VALUES(CUSTOMER_VALUES(customer)));
    exchange_commit(exchange);
}

static void run_call(struct exchange *exchange)
{
    const struct customer_choice *customer = &exchange->transaction->input.order_status;
    exchange_call(exchange, &call, DB_VALUES(ISOLATION_VALUE(exchange), CUSTOMER_VALUES(customer)));
}

const struct profile order_status_profile = {
    .steps = {&last_order},
    .run_steps = run_steps,
    .procedure_sql = ORDER_STATUS_SQL_PROCEDURE,
    .call = &call,
    .run_call = run_call,
};
