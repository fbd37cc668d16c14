#include "agent/workloads/tpcc/transactions/profile.h"
#include "chosen_customer.sql.h"
#include "payment.sql.h"

static void read_warehouse(struct fields *row, struct transaction *transaction)
{
    fields_address(row, &transaction->output.payment.warehouse);
}

static void read_district(struct fields *row, struct transaction *transaction)
{
    fields_address(row, &transaction->output.payment.district);
}

static void read_customer(struct fields *row, struct transaction *transaction)
{
    struct payment_output *output = &transaction->output.payment;
    fields_account(row, &output->customer);
    fields_address(row, &output->customer_address);
    fields_text(row, output->c_phone, sizeof output->c_phone);
    output->c_since = fields_date(row);
    fields_text(row, output->c_credit, sizeof output->c_credit);
    output->c_credit_lim_cents = fields_cents(row);
    output->c_discount = fields_rate(row);
    fields_text(row, output->c_data, sizeof output->c_data);
    output->h_date = fields_date(row);
}

static void read_call(struct fields *row, struct transaction *transaction)
{
    read_warehouse(row, transaction);
    read_district(row, transaction);
    read_customer(row, transaction);
}

static const struct step pay_warehouse = {
    "pay_warehouse",
    {PAYMENT_SQL_PAY_WAREHOUSE, {DB_INT4, DB_NUMERIC}},
    read_warehouse,
};
static const struct step pay_district = {
    "pay_district",
    {PAYMENT_SQL_PAY_DISTRICT, {DB_INT4, DB_INT4, DB_NUMERIC}},
    read_district,
};
static const struct step pay_customer = {
    "pay_customer",
    {CHOSEN_CUSTOMER_SQL PAYMENT_SQL_CHARGE_CUSTOMER PAYMENT_SQL_RECORD_PAYMENT
         PAYMENT_SQL_SHOW_CUSTOMER,
     {CUSTOMER_TYPES, DB_INT4, DB_INT4, DB_NUMERIC}},
    read_customer,
};
static const struct step charge_customer = {
    "pay_customer",
    {CHOSEN_CUSTOMER_SQL PAYMENT_SQL_CHARGE_CUSTOMER PAYMENT_SQL_SHOW_CUSTOMER,
     {CUSTOMER_TYPES, DB_INT4, DB_INT4, DB_NUMERIC}},
    read_customer,
};
static const struct step insert_history = {
    .name = "insert_history",
    .statement = {PAYMENT_SQL_INSERT_HISTORY,
                  {DB_INT4, DB_INT4, DB_INT4, DB_INT4, DB_INT4, DB_NUMERIC, DB_TIMESTAMP}},
};
static const struct step call = {
    .statement = {PAYMENT_SQL_CALL, {DB_INT4, CUSTOMER_TYPES, DB_INT4, DB_INT4, DB_NUMERIC}},
    .read = read_call,
};

// Inserts the history row. This first waits for the earlier steps, because it needs the customer's
// number, and must know that no row was missing.
static void send_history(struct exchange *exchange)
{
    const struct payment_input *payment = &exchange->transaction->input.payment;
    const struct payment_output *output = &exchange->transaction->output.payment;
    const struct customer_choice *customer = &payment->customer;
    if (exchange_wait(exchange))
        exchange_send_insert(exchange, &insert_history,
                             DB_VALUES(db_int4(customer->w_id), db_int4(customer->d_id),
                                       db_int4(output->customer.c_id),
                                       db_int4(exchange->transaction->w_id), db_int4(payment->d_id),
                                       db_numeric(payment->amount_cents, SCALE_MONEY),
                                       db_timestamp(output->h_date)));
}

static void run_steps(struct exchange *exchange)
{
    const struct payment_input *payment = &exchange->transaction->input.payment;
    struct db_value w_id = db_int4(exchange->transaction->w_id);
    struct db_value d_id = db_int4(payment->d_id);
    struct db_value amount = db_numeric(payment->amount_cents, SCALE_MONEY);
    bool sharded = db_is_sharded(exchange->db);

    exchange_begin(exchange);
    exchange_send(exchange, &pay_warehouse, DB_VALUES(w_id, amount));
    exchange_send(exchange, &pay_district, DB_VALUES(w_id, d_id, amount));
    exchange_send(exchange, sharded ? &charge_customer : &pay_customer,
                  DB_VALUES(CUSTOMER_VALUES(&payment->customer), w_id, d_id, amount));
    if (sharded)
        send_history(exchange);
    exchange_commit(exchange);
}

static void run_call(struct exchange *exchange)
{
    const struct payment_input *payment = &exchange->transaction->input.payment;
    exchange_call(exchange, &call,
                  DB_VALUES(ISOLATION_VALUE(exchange), CUSTOMER_VALUES(&payment->customer),
                            db_int4(exchange->transaction->w_id), db_int4(payment->d_id),
                            db_numeric(payment->amount_cents, SCALE_MONEY)));
}

static const struct profile sharded_profile = {
    .steps = {&pay_warehouse, &pay_district, &charge_customer, &insert_history},
    .run_steps = run_steps,
    .procedure_sql = PAYMENT_SQL_PROCEDURE_HEAD PAYMENT_SQL_SHARDED_PROCEDURE_END,
    .call = &call,
    .run_call = run_call,
};

const struct profile payment_profile = {
    .steps = {&pay_warehouse, &pay_district, &pay_customer},
    .run_steps = run_steps,
    .procedure_sql = PAYMENT_SQL_PROCEDURE_HEAD PAYMENT_SQL_PROCEDURE_END,
    .call = &call,
    .run_call = run_call,
    .sharded = &sharded_profile,
};
