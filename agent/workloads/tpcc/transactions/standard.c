#include "agent/workloads/tpcc/transactions/standard.h"

#include "agent/db/rows.h"
#include "agent/workloads/tpcc/transactions/profile.h"
#include "common/base/text.h"
#include "standard.sql.h"

#include <stdio.h>

enum statement {
    ORDER_CUSTOMER,
    COUNT_ORDER,
    ORDER_DISTRICT,
    INSERT_ORDER,
    INSERT_NEW_ORDER,
    ITEM,
    TAKE_STOCK,
    STOCK,
    INSERT_LINE,
    PAY_WAREHOUSE,
    WAREHOUSE,
    PAY_DISTRICT,
    DISTRICT,
    NAMESAKES,
    PAY_CUSTOMER,
    CUSTOMER,
    CUSTOMER_DATA,
    SET_CUSTOMER_DATA,
    INSERT_HISTORY,
    ACCOUNT,
    LAST_ORDER,
    LINES,
    OLDEST_NEW_ORDER,
    DELETE_NEW_ORDER,
    ORDERING_CUSTOMER,
    SET_CARRIER,
    DELIVER_LINES,
    ORDER_TOTAL,
    CHARGE_CUSTOMER,
    NEXT_ORDER,
    LOW_STOCK,
    STATEMENTS
};

#define KEY_TYPES DB_INT4, DB_INT4, DB_INT4
#define KEY_VALUES(w_id, d_id, id) db_int4(w_id), db_int4(d_id), db_int4(id)

static const struct db_statement statements[STATEMENTS] = {
    [ORDER_CUSTOMER] = {STANDARD_SQL_ORDER_CUSTOMER, {KEY_TYPES}},
    [COUNT_ORDER] = {STANDARD_SQL_COUNT_ORDER, {DB_INT4, DB_INT4}},
    [ORDER_DISTRICT] = {STANDARD_SQL_ORDER_DISTRICT, {DB_INT4, DB_INT4}},
    [INSERT_ORDER] = {STANDARD_SQL_INSERT_ORDER,
                      {KEY_TYPES, DB_INT4, DB_TIMESTAMP, DB_INT4, DB_INT4}},
    [INSERT_NEW_ORDER] = {STANDARD_SQL_INSERT_NEW_ORDER, {KEY_TYPES}},
    [ITEM] = {STANDARD_SQL_ITEM, {DB_INT4}},
    [TAKE_STOCK] = {STANDARD_SQL_TAKE_STOCK, {KEY_TYPES, DB_INT4}},
    [STOCK] = {STANDARD_SQL_STOCK, {DB_INT4, DB_INT4}},
    [INSERT_LINE] = {STANDARD_SQL_INSERT_LINE,
                     {KEY_TYPES, DB_INT4, DB_INT4, DB_INT4, DB_INT4, DB_NUMERIC, DB_TEXT}},
    [PAY_WAREHOUSE] = {STANDARD_SQL_PAY_WAREHOUSE, {DB_INT4, DB_NUMERIC}},
    [WAREHOUSE] = {STANDARD_SQL_WAREHOUSE, {DB_INT4}},
    [PAY_DISTRICT] = {STANDARD_SQL_PAY_DISTRICT, {DB_INT4, DB_INT4, DB_NUMERIC}},
    [DISTRICT] = {STANDARD_SQL_DISTRICT, {DB_INT4, DB_INT4}},
    [NAMESAKES] = {STANDARD_SQL_NAMESAKES, {DB_INT4, DB_INT4, DB_TEXT}},
    [PAY_CUSTOMER] = {STANDARD_SQL_PAY_CUSTOMER, {KEY_TYPES, DB_NUMERIC}},
    [CUSTOMER] = {STANDARD_SQL_CUSTOMER, {KEY_TYPES}},
    [CUSTOMER_DATA] = {STANDARD_SQL_CUSTOMER_DATA, {KEY_TYPES}},
    [SET_CUSTOMER_DATA] = {STANDARD_SQL_SET_CUSTOMER_DATA, {KEY_TYPES, DB_TEXT}},
    [INSERT_HISTORY] = {STANDARD_SQL_INSERT_HISTORY,
                        {KEY_TYPES, DB_INT4, DB_INT4, DB_TIMESTAMP, DB_NUMERIC, DB_TEXT}},
    [ACCOUNT] = {STANDARD_SQL_ACCOUNT, {KEY_TYPES}},
    [LAST_ORDER] = {STANDARD_SQL_LAST_ORDER, {KEY_TYPES}},
    [LINES] = {STANDARD_SQL_LINES, {KEY_TYPES}},
    [OLDEST_NEW_ORDER] = {STANDARD_SQL_OLDEST_NEW_ORDER, {DB_INT4, DB_INT4}},
    [DELETE_NEW_ORDER] = {STANDARD_SQL_DELETE_NEW_ORDER, {KEY_TYPES}},
    [ORDERING_CUSTOMER] = {STANDARD_SQL_ORDERING_CUSTOMER, {KEY_TYPES}},
    [SET_CARRIER] = {STANDARD_SQL_SET_CARRIER, {KEY_TYPES, DB_INT4}},
    [DELIVER_LINES] = {STANDARD_SQL_DELIVER_LINES, {KEY_TYPES}},
    [ORDER_TOTAL] = {STANDARD_SQL_ORDER_TOTAL, {KEY_TYPES}},
    [CHARGE_CUSTOMER] = {STANDARD_SQL_CHARGE_CUSTOMER, {KEY_TYPES, DB_NUMERIC}},
    [NEXT_ORDER] = {STANDARD_SQL_NEXT_ORDER, {DB_INT4, DB_INT4}},
    [LOW_STOCK] = {STANDARD_SQL_LOW_STOCK, {KEY_TYPES, DB_INT4}},
};

enum {
    CUSTOMER_DATA_BYTES = 501,
    NAME_BYTES = 11, // for the name of a warehouse or a district
};

bool standard_prepare(struct db *db, Pb__Isolation isolation, int64_t deadline_ns,
                      struct db_error *error)
{
    const struct db_statement *list[CONTROL_STATEMENTS + STATEMENTS];
    exchange_list_control(isolation, list);
    for (size_t i = 0; i < STATEMENTS; i++)
        list[CONTROL_STATEMENTS + i] = &statements[i];
    return db_prepare(db, list, ARRAY_LENGTH(list), deadline_ns, error);
}

// Runs one statement, and returns its rows, or NULL after a failure.
static const struct db_rows *ask(struct exchange *exchange, enum statement statement,
                                 const struct db_value *values, size_t count)
{
    return exchange_ask(exchange, &statements[statement], values, count);
}

// Runs a statement that must return a row, and fails the attempt if it returns none. Returns false
// after a failure.
static bool find(struct exchange *exchange, struct fields *row, enum statement statement,
                 const struct db_value *values, size_t count)
{
    *row = (struct fields){ask(exchange, statement, values, count), 0};
    if (row->rows && db_row_count(row->rows) == 0)
        exchange_fail_for_missing_row(exchange);
    return !exchange->failed;
}

static bool is_original(struct fields *row)
{
    return strstr(db_get_text(row->rows, 0, row->column++), "ORIGINAL") != NULL;
}

// Processes one order line. If its item does not exist, the line is skipped, and
// new_order_decide_outcome later decides what that means.
static void add_line(struct exchange *exchange, uint32_t number)
{
    uint32_t w_id = exchange->transaction->w_id;
    const struct new_order_input *order = &exchange->transaction->input.new_order;
    const struct ordered_item *wanted = &order->lines[number - 1];
    struct new_order_output *output = &exchange->transaction->output.new_order;
    struct priced_item *line = &output->lines[number - 1];
    struct fields row = {ask(exchange, ITEM, DB_VALUES(db_int4(wanted->i_id))), 0};
    if (!row.rows || db_row_count(row.rows) == 0)
        return;
    line->i_price_cents = (uint32_t)fields_cents(&row);
    line->ol_amount_cents = line->i_price_cents * wanted->quantity;
    fields_text(&row, line->i_name, sizeof line->i_name);
    bool is_brand = is_original(&row);

    struct db_value supplier = db_int4(wanted->supply_w_id), item = db_int4(wanted->i_id);
    ask(exchange, TAKE_STOCK,
        DB_VALUES(supplier, item, db_int4(wanted->quantity), db_int4(wanted->supply_w_id != w_id)));
    if (!find(exchange, &row, STOCK, DB_VALUES(supplier, item)))
        return;
    line->s_quantity = fields_count(&row);
    line->brand_generic = is_original(&row) && is_brand ? 'B' : 'G';
    row.column += order->d_id - 1;
    fields_text(&row, line->dist_info, sizeof line->dist_info);
    ask(exchange, INSERT_LINE,
        DB_VALUES(KEY_VALUES(w_id, order->d_id, output->o_id), db_int4(number), item, supplier,
                  db_int4(wanted->quantity), db_numeric(line->ol_amount_cents, SCALE_MONEY),
                  db_text(line->dist_info)));
}

static void new_order(struct exchange *exchange)
{
    uint32_t w_id = exchange->transaction->w_id;
    const struct new_order_input *order = &exchange->transaction->input.new_order;
    struct new_order_output *output = &exchange->transaction->output.new_order;
    struct fields row;
    if (!find(exchange, &row, ORDER_CUSTOMER,
              DB_VALUES(KEY_VALUES(w_id, order->d_id, order->c_id))))
        return;
    output->w_tax = fields_rate(&row);
    output->c_discount = fields_rate(&row);
    fields_text(&row, output->c_last, sizeof output->c_last);
    fields_text(&row, output->c_credit, sizeof output->c_credit);

    ask(exchange, COUNT_ORDER, DB_VALUES(db_int4(w_id), db_int4(order->d_id)));
    if (!find(exchange, &row, ORDER_DISTRICT, DB_VALUES(db_int4(w_id), db_int4(order->d_id))))
        return;
    output->o_id = fields_count(&row) - 1;
    output->d_tax = fields_rate(&row);
    output->o_entry_d = fields_date(&row);
    ask(exchange, INSERT_ORDER,
        DB_VALUES(KEY_VALUES(w_id, order->d_id, output->o_id), db_int4(order->c_id),
                  db_timestamp(output->o_entry_d), db_int4(order->line_count),
                  db_int4(transaction_remote_lines(exchange->transaction) == 0)));
    ask(exchange, INSERT_NEW_ORDER, DB_VALUES(KEY_VALUES(w_id, order->d_id, output->o_id)));

    int32_t numbers[TPCC_MAX_ORDER_LINES];
    new_order_lock_order(order, numbers);
    for (size_t i = 0; i < order->line_count; i++)
        add_line(exchange, (uint32_t)numbers[i]);
    if (!exchange->failed)
        new_order_decide_outcome(exchange);
}

// Returns the customer's number. A customer who is chosen by last name is the one at position
// ceil(n / 2) among the n with that name, sorted by first name (2.5.2.2, 2.6.2.2).
static uint32_t choose_customer(struct exchange *exchange, const struct customer_choice *choice)
{
    struct fields row;
    if (choice->c_id != 0 ||
        !find(exchange, &row, NAMESAKES,
              DB_VALUES(db_int4(choice->w_id), db_int4(choice->d_id), db_text(choice->c_last))))
        return choice->c_id;
    return (uint32_t)db_get_int(row.rows, (db_row_count(row.rows) - 1) / 2, 0);
}

static void read_address(struct fields *row, struct address *address)
{
    fields_text(row, address->street_1, sizeof address->street_1);
    fields_text(row, address->street_2, sizeof address->street_2);
    fields_text(row, address->city, sizeof address->city);
    fields_text(row, address->state, sizeof address->state);
    fields_text(row, address->zip, sizeof address->zip);
}

static void read_account(struct fields *row, struct customer_account *account)
{
    fields_text(row, account->c_first, sizeof account->c_first);
    fields_text(row, account->c_middle, sizeof account->c_middle);
    fields_text(row, account->c_last, sizeof account->c_last);
    account->c_balance_cents = fields_cents(row);
}

static void note_bad_credit(struct exchange *exchange)
{
    const struct payment_input *input = &exchange->transaction->input.payment;
    struct payment_output *output = &exchange->transaction->output.payment;
    uint32_t c_w_id = input->customer.w_id, c_d_id = input->customer.d_id,
             c_id = output->customer.c_id;
    struct fields row;
    if (!find(exchange, &row, CUSTOMER_DATA, DB_VALUES(KEY_VALUES(c_w_id, c_d_id, c_id))))
        return;
    char data[CUSTOMER_DATA_BYTES];
    size_t length = (size_t)snprintf(data, sizeof data, "%u %u %u %u %u %u.%02u ", c_id, c_d_id,
                                     c_w_id, input->d_id, exchange->transaction->w_id,
                                     input->amount_cents / 100, input->amount_cents % 100);
    text_copy(data + length, sizeof data - length, db_get_text(row.rows, 0, 0));
    text_copy(output->c_data, sizeof output->c_data, data);
    ask(exchange, SET_CUSTOMER_DATA, DB_VALUES(KEY_VALUES(c_w_id, c_d_id, c_id), db_text(data)));
}

static void pay_customer(struct exchange *exchange, struct db_value amount)
{
    const struct customer_choice *choice = &exchange->transaction->input.payment.customer;
    struct payment_output *output = &exchange->transaction->output.payment;
    uint32_t c_id = output->customer.c_id = choose_customer(exchange, choice);
    struct fields row;
    ask(exchange, PAY_CUSTOMER, DB_VALUES(KEY_VALUES(choice->w_id, choice->d_id, c_id), amount));
    if (!find(exchange, &row, CUSTOMER, DB_VALUES(KEY_VALUES(choice->w_id, choice->d_id, c_id))))
        return;
    read_account(&row, &output->customer);
    read_address(&row, &output->customer_address);
    fields_text(&row, output->c_phone, sizeof output->c_phone);
    output->c_since = fields_date(&row);
    fields_text(&row, output->c_credit, sizeof output->c_credit);
    output->c_credit_lim_cents = fields_cents(&row);
    output->c_discount = fields_rate(&row);
    if (strcmp(output->c_credit, "BC") == 0)
        note_bad_credit(exchange);
}

static void payment(struct exchange *exchange)
{
    const struct payment_input *input = &exchange->transaction->input.payment;
    struct payment_output *output = &exchange->transaction->output.payment;
    struct db_value w_id = db_int4(exchange->transaction->w_id), d_id = db_int4(input->d_id);
    struct db_value amount = db_numeric(input->amount_cents, SCALE_MONEY);
    char w_name[NAME_BYTES], d_name[NAME_BYTES], names[2 * NAME_BYTES + 4];
    struct fields row;
    ask(exchange, PAY_WAREHOUSE, DB_VALUES(w_id, amount));
    if (!find(exchange, &row, WAREHOUSE, DB_VALUES(w_id)))
        return;
    read_address(&row, &output->warehouse);
    fields_text(&row, w_name, sizeof w_name);

    ask(exchange, PAY_DISTRICT, DB_VALUES(w_id, d_id, amount));
    if (!find(exchange, &row, DISTRICT, DB_VALUES(w_id, d_id)))
        return;
    read_address(&row, &output->district);
    fields_text(&row, d_name, sizeof d_name);
    output->h_date = fields_date(&row);

    pay_customer(exchange, amount);
    snprintf(names, sizeof names, "%s    %s", w_name, d_name);
    ask(exchange, INSERT_HISTORY,
        DB_VALUES(KEY_VALUES(input->customer.w_id, input->customer.d_id, output->customer.c_id),
                  w_id, d_id, db_timestamp(output->h_date), amount, db_text(names)));
}

static void order_status(struct exchange *exchange)
{
    const struct customer_choice *choice = &exchange->transaction->input.order_status;
    struct order_status_output *output = &exchange->transaction->output.order_status;
    uint32_t c_id = output->customer.c_id = choose_customer(exchange, choice);
    struct fields row;
    if (!find(exchange, &row, ACCOUNT, DB_VALUES(KEY_VALUES(choice->w_id, choice->d_id, c_id))))
        return;
    read_account(&row, &output->customer);
    if (!find(exchange, &row, LAST_ORDER, DB_VALUES(KEY_VALUES(choice->w_id, choice->d_id, c_id))))
        return;
    output->o_id = fields_count(&row);
    output->o_entry_d = fields_date(&row);
    output->o_carrier_id = fields_count(&row);
    if (!find(exchange, &row, LINES,
              DB_VALUES(KEY_VALUES(choice->w_id, choice->d_id, output->o_id))))
        return;
    for (size_t i = 0; i < db_row_count(row.rows) && i < TPCC_MAX_ORDER_LINES; i++)
        output->lines[output->line_count++] = (struct order_line){
            .item = {(uint32_t)db_get_int(row.rows, i, 0), (uint32_t)db_get_int(row.rows, i, 1),
                     (uint32_t)db_get_int(row.rows, i, 2)},
            .ol_amount_cents = (uint32_t)db_get_scaled(row.rows, i, 3, SCALE_MONEY),
            .ol_delivery_d = db_get_timestamp(row.rows, i, 4),
        };
}

static void deliver_district(struct exchange *exchange, uint32_t d_id)
{
    struct transaction *transaction = exchange->transaction;
    uint32_t w_id = transaction->w_id;
    struct fields row = {ask(exchange, OLDEST_NEW_ORDER, DB_VALUES(db_int4(w_id), db_int4(d_id))),
                         0};
    if (!row.rows || db_row_count(row.rows) == 0)
        return;
    uint32_t o_id = transaction->output.delivery.o_ids[d_id - 1] = fields_count(&row);
    ask(exchange, DELETE_NEW_ORDER, DB_VALUES(KEY_VALUES(w_id, d_id, o_id)));
    if (!find(exchange, &row, ORDERING_CUSTOMER, DB_VALUES(KEY_VALUES(w_id, d_id, o_id))))
        return;
    uint32_t c_id = fields_count(&row);
    ask(exchange, SET_CARRIER,
        DB_VALUES(KEY_VALUES(w_id, d_id, o_id), db_int4(transaction->input.delivery.carrier_id)));
    ask(exchange, DELIVER_LINES, DB_VALUES(KEY_VALUES(w_id, d_id, o_id)));
    if (!find(exchange, &row, ORDER_TOTAL, DB_VALUES(KEY_VALUES(w_id, d_id, o_id))))
        return;
    struct db_value total = db_numeric(fields_cents(&row), SCALE_MONEY);
    ask(exchange, CHARGE_CUSTOMER, DB_VALUES(KEY_VALUES(w_id, d_id, c_id), total));
}

static void delivery(struct exchange *exchange)
{
    for (uint32_t d_id = 1; d_id <= TPCC_DISTRICTS; d_id++)
        deliver_district(exchange, d_id);
}

static void stock_level(struct exchange *exchange)
{
    struct transaction *transaction = exchange->transaction;
    const struct stock_level_input *input = &transaction->input.stock_level;
    struct fields row;
    if (!find(exchange, &row, NEXT_ORDER,
              DB_VALUES(db_int4(transaction->w_id), db_int4(input->d_id))))
        return;
    uint32_t next_o_id = fields_count(&row);
    if (find(exchange, &row, LOW_STOCK,
             DB_VALUES(KEY_VALUES(transaction->w_id, input->d_id, next_o_id),
                       db_int4(input->threshold))))
        transaction->output.stock_level.low_stock = fields_count(&row);
}

void standard_run(struct exchange *exchange)
{
    static void (*const bodies[TRANSACTION_TYPES])(struct exchange *) = {
        [TRANSACTION_NEW_ORDER] = new_order,       [TRANSACTION_PAYMENT] = payment,
        [TRANSACTION_ORDER_STATUS] = order_status, [TRANSACTION_DELIVERY] = delivery,
        [TRANSACTION_STOCK_LEVEL] = stock_level,
    };
    exchange_begin(exchange);
    bodies[exchange->transaction->type](exchange);
    if (exchange->rolled_back)
        exchange_roll_back(exchange);
    else
        exchange_commit(exchange);
}
