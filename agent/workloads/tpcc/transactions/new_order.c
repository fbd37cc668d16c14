#include "agent/workloads/tpcc/transactions/profile.h"
#include "new_order.sql.h"

// An order's lines, sorted by item and then by supplying warehouse, which is the order in which
// their stock rows are locked. That also puts an unused item number last. A batch is a run of lines
// from one supplier, which one statement can process.
struct sorted_lines {
    int32_t numbers[TPCC_MAX_ORDER_LINES];
    int32_t items[TPCC_MAX_ORDER_LINES];
    int32_t suppliers[TPCC_MAX_ORDER_LINES];
    int32_t quantities[TPCC_MAX_ORDER_LINES];
    size_t batch_count;
    int32_t batch_ends[TPCC_MAX_ORDER_LINES];
};

static uint64_t stock_key(const struct ordered_item *line)
{
    return (uint64_t)line->i_id << 32 | line->supply_w_id;
}

// Sorts the lines and divides them into batches. A repeated item starts a new batch, so that its
// second line sees the stock that the first one left.
static void sort_lines(const struct new_order_input *order, bool batch_each_line,
                       struct sorted_lines *sorted)
{
    const struct ordered_item *by_key[TPCC_MAX_ORDER_LINES];
    for (size_t i = 0; i < order->line_count; i++) {
        size_t at = i;
        for (; at > 0 && stock_key(by_key[at - 1]) > stock_key(&order->lines[i]); at--)
            by_key[at] = by_key[at - 1];
        by_key[at] = &order->lines[i];
    }
    sorted->batch_count = 0;
    for (size_t i = 0; i < order->line_count; i++) {
        const struct ordered_item *line = by_key[i];
        sorted->numbers[i] = (int32_t)(line - order->lines + 1);
        sorted->items[i] = (int32_t)line->i_id;
        sorted->suppliers[i] = (int32_t)line->supply_w_id;
        sorted->quantities[i] = (int32_t)line->quantity;
        if (batch_each_line || i + 1 == order->line_count || by_key[i + 1]->i_id == line->i_id ||
            by_key[i + 1]->supply_w_id != line->supply_w_id)
            sorted->batch_ends[sorted->batch_count++] = (int32_t)(i + 1);
    }
}

void new_order_lock_order(const struct new_order_input *order,
                          int32_t numbers[TPCC_MAX_ORDER_LINES])
{
    struct sorted_lines sorted;
    sort_lines(order, false, &sorted);
    memcpy(numbers, sorted.numbers, order->line_count * sizeof *numbers);
}

#define LINE_TYPES DB_INT4_ARRAY, DB_INT4_ARRAY, DB_INT4_ARRAY
#define LINE_VALUES(sorted, first, count)               \
    db_int4_array((sorted).numbers + (first), count),   \
        db_int4_array((sorted).items + (first), count), \
        db_int4_array((sorted).quantities + (first), count)

static void read_order(struct fields *row, struct transaction *transaction)
{
    struct new_order_output *output = &transaction->output.new_order;
    output->o_id = fields_count(row);
    output->o_entry_d = fields_date(row);
    output->w_tax = fields_rate(row);
    output->d_tax = fields_rate(row);
    output->c_discount = fields_rate(row);
    fields_text(row, output->c_last, sizeof output->c_last);
    fields_text(row, output->c_credit, sizeof output->c_credit);
}

static void read_lines(struct fields *row, struct transaction *transaction)
{
    const struct new_order_input *order = &transaction->input.new_order;
    int64_t numbers[TPCC_MAX_ORDER_LINES];
    struct db_span names[TPCC_MAX_ORDER_LINES] = {0};
    int64_t prices_cents[TPCC_MAX_ORDER_LINES] = {0};
    int64_t stocks[TPCC_MAX_ORDER_LINES] = {0};
    int64_t brands[TPCC_MAX_ORDER_LINES] = {0};
    size_t count = fields_numbers(row, 0, numbers);
    fields_texts(row, names);
    fields_numbers(row, SCALE_MONEY, prices_cents);
    fields_numbers(row, 0, stocks);
    fields_numbers(row, 0, brands);
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] < 1 || numbers[i] > order->line_count)
            continue;
        struct priced_item *line = &transaction->output.new_order.lines[numbers[i] - 1];
        span_copy(line->i_name, sizeof line->i_name, names[i]);
        line->brand_generic = brands[i] ? 'B' : 'G';
        line->s_quantity = (uint32_t)stocks[i];
        line->i_price_cents = (uint32_t)prices_cents[i];
        line->ol_amount_cents = line->i_price_cents * order->lines[numbers[i] - 1].quantity;
    }
}

static void read_lines_to_insert(struct fields *row, struct transaction *transaction)
{
    int64_t numbers[TPCC_MAX_ORDER_LINES];
    struct db_span infos[TPCC_MAX_ORDER_LINES] = {0};
    struct fields first_column = *row;
    size_t count = fields_numbers(&first_column, 0, numbers);
    read_lines(row, transaction);
    fields_texts(row, infos);
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] < 1 || numbers[i] > transaction->input.new_order.line_count)
            continue;
        struct priced_item *line = &transaction->output.new_order.lines[numbers[i] - 1];
        span_copy(line->dist_info, sizeof line->dist_info, infos[i]);
    }
}

static void read_call(struct fields *row, struct transaction *transaction)
{
    read_order(row, transaction);
    read_lines(row, transaction);
}

static const struct step open_order = {
    "open_order",
    {NEW_ORDER_SQL_COUNT_ORDER NEW_ORDER_SQL_RECORD_ORDER NEW_ORDER_SQL_SHOW_ORDER,
     {DB_INT4, DB_INT4, DB_INT4, DB_INT4, DB_INT4}},
    read_order,
};
static const struct step add_lines = {
    "add_lines",
    {NEW_ORDER_SQL_TAKE_STOCK NEW_ORDER_SQL_RECORD_LINES NEW_ORDER_SQL_SHOW_LINES,
     {DB_INT4, DB_INT4, DB_INT4, LINE_TYPES}},
    read_lines,
};
static const struct step count_order = {
    "count_order",
    {NEW_ORDER_SQL_COUNT_ORDER NEW_ORDER_SQL_SHOW_ORDER, {DB_INT4, DB_INT4, DB_INT4}},
    read_order,
};
static const struct step take_stock = {
    "take_stock",
    {NEW_ORDER_SQL_TAKE_STOCK NEW_ORDER_SQL_SHOW_LINES_TO_INSERT,
     {DB_INT4, DB_INT4, DB_INT4, LINE_TYPES}},
    read_lines_to_insert,
};
static const struct step insert_order = {
    .name = "insert_order",
    .statement = {NEW_ORDER_SQL_INSERT_ORDER,
                  {DB_INT4, DB_INT4, DB_INT4, DB_INT4, DB_TIMESTAMP, DB_INT4, DB_INT4}},
};
static const struct step insert_new_order = {
    .name = "insert_new_order",
    .statement = {NEW_ORDER_SQL_INSERT_NEW_ORDER, {DB_INT4, DB_INT4, DB_INT4}},
};
static const struct step insert_lines = {
    .name = "insert_lines",
    .statement = {NEW_ORDER_SQL_INSERT_LINES,
                  {DB_INT4, DB_INT4, DB_INT4, LINE_TYPES, DB_INT4_ARRAY, DB_TEXT_ARRAY,
                   DB_INT4_ARRAY}},
};
static const struct step call = {
    .statement = {NEW_ORDER_SQL_CALL,
                  {DB_INT4, DB_INT4, DB_INT4, DB_INT4, DB_INT4, LINE_TYPES, DB_INT4_ARRAY,
                   DB_INT4_ARRAY}},
    .read = read_call,
};

// Returns the order's total: the sum of its lines, minus the discount, plus both taxes, rounded to
// a cent.
static int64_t total_cents(const struct new_order_output *output, uint64_t sum_cents)
{
    const uint64_t one = 10000;
    uint64_t exact = sum_cents * (one - output->c_discount) * (one + output->w_tax + output->d_tax);
    return (int64_t)((exact + one * one / 2) / (one * one));
}

void new_order_decide_outcome(struct exchange *exchange)
{
    const struct new_order_input *order = &exchange->transaction->input.new_order;
    struct new_order_output *output = &exchange->transaction->output.new_order;
    uint64_t sum_cents = 0;
    for (size_t i = 0; i < order->line_count; i++) {
        if (output->lines[i].brand_generic)
            sum_cents += output->lines[i].ol_amount_cents;
        else if (order->lines[i].i_id == UNUSED_ITEM)
            exchange->rolled_back = true;
        else
            exchange_fail_for_missing_row(exchange);
    }
    output->total_cents = total_cents(output, sum_cents);
}

static struct db_value all_local(const struct transaction *transaction)
{
    return db_int4(transaction_remote_lines(transaction) == 0);
}

static void send_inserts(struct exchange *exchange, const struct sorted_lines *sorted)
{
    const struct transaction *transaction = exchange->transaction;
    const struct new_order_input *order = &transaction->input.new_order;
    const struct new_order_output *output = &transaction->output.new_order;
    struct db_value w_id = db_int4(transaction->w_id);
    struct db_value d_id = db_int4(order->d_id);
    struct db_value o_id = db_int4(output->o_id);
    const char *infos[TPCC_MAX_ORDER_LINES];
    int32_t prices_cents[TPCC_MAX_ORDER_LINES];
    for (size_t i = 0; i < order->line_count; i++) {
        infos[i] = output->lines[i].dist_info;
        prices_cents[i] = (int32_t)output->lines[i].i_price_cents;
    }

    exchange_send_insert(exchange, &insert_order,
                         DB_VALUES(w_id, d_id, o_id, db_int4(order->c_id),
                                   db_timestamp(output->o_entry_d), db_int4(order->line_count),
                                   all_local(transaction)));
    exchange_send_insert(exchange, &insert_new_order, DB_VALUES(w_id, d_id, o_id));
    exchange_send_insert(exchange, &insert_lines,
                         DB_VALUES(w_id, d_id, o_id, LINE_VALUES(*sorted, 0, order->line_count),
                                   db_int4_array(sorted->suppliers, order->line_count),
                                   db_text_array(infos, order->line_count),
                                   db_int4_array(prices_cents, order->line_count)));
}

static void run_steps(struct exchange *exchange)
{
    const struct transaction *transaction = exchange->transaction;
    const struct new_order_input *order = &transaction->input.new_order;
    struct sorted_lines sorted;
    sort_lines(order, exchange_is_interactive(exchange), &sorted);
    bool sharded = db_is_sharded(exchange->db);

    exchange_begin(exchange);
    if (sharded)
        exchange_send(
            exchange, &count_order,
            DB_VALUES(db_int4(transaction->w_id), db_int4(order->d_id), db_int4(order->c_id)));
    else
        exchange_send(exchange, &open_order,
                      DB_VALUES(db_int4(transaction->w_id), db_int4(order->d_id),
                                db_int4(order->c_id), db_int4(order->line_count),
                                all_local(transaction)));
    for (size_t batch = 0, first = 0; batch < sorted.batch_count; batch++) {
        size_t count = (size_t)sorted.batch_ends[batch] - first;
        exchange_send(exchange, sharded ? &take_stock : &add_lines,
                      DB_VALUES(db_int4(transaction->w_id), db_int4(order->d_id),
                                db_int4(sorted.suppliers[first]),
                                LINE_VALUES(sorted, first, count)));
        first += count;
    }
    if (!exchange_wait(exchange))
        return;
    new_order_decide_outcome(exchange);
    if (sharded)
        send_inserts(exchange, &sorted);
    if (exchange->rolled_back)
        exchange_roll_back(exchange);
    else
        exchange_commit(exchange);
}

static void run_call(struct exchange *exchange)
{
    const struct transaction *transaction = exchange->transaction;
    const struct new_order_input *order = &transaction->input.new_order;
    struct sorted_lines sorted;
    sort_lines(order, false, &sorted);
    if (exchange_call(exchange, &call,
                      DB_VALUES(ISOLATION_VALUE(exchange), db_int4(transaction->w_id),
                                db_int4(order->d_id), db_int4(order->c_id), all_local(transaction),
                                LINE_VALUES(sorted, 0, order->line_count),
                                db_int4_array(sorted.suppliers, order->line_count),
                                db_int4_array(sorted.batch_ends, sorted.batch_count))))
        new_order_decide_outcome(exchange);
}

static const struct profile sharded_profile = {
    .steps = {&count_order, &take_stock, &insert_order, &insert_new_order, &insert_lines},
    .run_steps = run_steps,
    .procedure_sql = NEW_ORDER_SQL_PROCEDURE_HEAD NEW_ORDER_SQL_SHARDED_PROCEDURE_BODY,
    .call = &call,
    .run_call = run_call,
};

const struct profile new_order_profile = {
    .steps = {&open_order, &add_lines},
    .run_steps = run_steps,
    .procedure_sql = NEW_ORDER_SQL_PROCEDURE_HEAD NEW_ORDER_SQL_PROCEDURE_BODY,
    .call = &call,
    .run_call = run_call,
    .sharded = &sharded_profile,
};
