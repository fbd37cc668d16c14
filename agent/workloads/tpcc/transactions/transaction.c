#include "agent/workloads/tpcc/transactions/transaction.h"

#include <string.h>

enum {
    ROLLBACK_PERCENT = 1,        // clause 2.4.1.4 of TPC-C
    REMOTE_LINE_PERCENT = 1,     // clause 2.4.1.5
    REMOTE_PAYMENT_PERCENT = 15, // clause 2.5.1.2
    BY_NAME_PERCENT = 60,        // clauses 2.5.1.2 and 2.6.1.2
};

static bool happens(struct random *random, uint32_t percent)
{
    return random_between(random, 1, 100) <= percent;
}

static uint32_t draw_district(struct random *random)
{
    return random_between(random, 1, TPCC_DISTRICTS);
}

static bool goes_remote(struct random *random, uint32_t percent, const Pb__Workload *workload)
{
    return happens(random, percent) && workload->units > 1;
}

static uint32_t draw_remote_warehouse(struct random *random, uint32_t home_w_id,
                                      const Pb__Workload *workload)
{
    uint32_t w_id = random_between(random, 1, workload->units - 1);
    return w_id < home_w_id ? w_id : w_id + 1;
}

static uint32_t draw_c_id(struct random *random, const Pb__Workload *workload)
{
    return tpcc_nurand(random, TPCC_A_CUSTOMER, 1, TPCC_CUSTOMERS, workload->c_id);
}

static struct customer_choice draw_customer(struct random *random, uint32_t w_id, uint32_t d_id,
                                            const Pb__Workload *workload)
{
    struct customer_choice customer = {.w_id = w_id, .d_id = d_id};
    if (happens(random, BY_NAME_PERCENT))
        tpcc_last_name(tpcc_nurand(random, TPCC_A_LAST_NAME, 0, 999, workload->c_last),
                       customer.c_last);
    else
        customer.c_id = draw_c_id(random, workload);
    return customer;
}

static void draw_new_order(struct new_order_input *order, uint32_t w_id,
                           const Pb__Workload *workload, struct random *random)
{
    order->d_id = draw_district(random);
    order->c_id = draw_c_id(random, workload);
    order->line_count = random_between(random, TPCC_MIN_ORDER_LINES, TPCC_MAX_ORDER_LINES);
    for (uint32_t i = 0; i < order->line_count; i++) {
        struct ordered_item *line = &order->lines[i];
        line->i_id = tpcc_nurand(random, TPCC_A_ITEM, 1, TPCC_ITEMS, workload->c_item);
        line->supply_w_id = goes_remote(random, REMOTE_LINE_PERCENT, workload)
                                ? draw_remote_warehouse(random, w_id, workload)
                                : w_id;
        line->quantity = random_between(random, 1, 10);
    }
    if (happens(random, ROLLBACK_PERCENT))
        order->lines[order->line_count - 1].i_id = UNUSED_ITEM;
}

static void draw_payment(struct payment_input *payment, uint32_t w_id, const Pb__Workload *workload,
                         struct random *random)
{
    payment->d_id = draw_district(random);
    uint32_t c_w_id = w_id;
    uint32_t c_d_id = payment->d_id;
    if (goes_remote(random, REMOTE_PAYMENT_PERCENT, workload)) {
        c_w_id = draw_remote_warehouse(random, w_id, workload);
        c_d_id = draw_district(random);
    }
    payment->customer = draw_customer(random, c_w_id, c_d_id, workload);
    payment->amount_cents = random_between(random, 100, TPCC_MAX_PAYMENT_CENTS);
}

void transaction_draw(struct transaction *transaction, enum transaction_type type, uint32_t w_id,
                      uint32_t terminal_d_id, const Pb__Workload *workload, struct random *random)
{
    transaction->type = type;
    transaction->w_id = w_id;
    switch (type) {
    case TRANSACTION_NEW_ORDER:
        draw_new_order(&transaction->input.new_order, w_id, workload, random);
        break;
    case TRANSACTION_PAYMENT:
        draw_payment(&transaction->input.payment, w_id, workload, random);
        break;
    case TRANSACTION_ORDER_STATUS:
        transaction->input.order_status =
            draw_customer(random, w_id, draw_district(random), workload);
        break;
    case TRANSACTION_DELIVERY:
        transaction->input.delivery.carrier_id = random_between(random, 1, 10);
        break;
    case TRANSACTION_STOCK_LEVEL:
        transaction->input.stock_level.d_id = terminal_d_id;
        transaction->input.stock_level.threshold = random_between(random, 10, 20);
        break;
    }
}

bool transaction_simulate(struct transaction *transaction)
{
    memset(&transaction->output, 0, sizeof transaction->output);
    if (transaction->type == TRANSACTION_DELIVERY)
        for (size_t i = 0; i < TPCC_DISTRICTS; i++)
            transaction->output.delivery.o_ids[i] = 1;
    const struct new_order_input *order = &transaction->input.new_order;
    return transaction->type != TRANSACTION_NEW_ORDER ||
           order->lines[order->line_count - 1].i_id != UNUSED_ITEM;
}

uint32_t transaction_remote_lines(const struct transaction *new_order)
{
    const struct new_order_input *order = &new_order->input.new_order;
    uint32_t count = 0;
    for (uint32_t i = 0; i < order->line_count; i++)
        count += order->lines[i].supply_w_id != new_order->w_id;
    return count;
}

static void count_skips(const struct delivery_output *delivery, Pb__InputCounts *counts)
{
    uint32_t skipped = 0;
    for (size_t i = 0; i < TPCC_DISTRICTS; i++)
        skipped += delivery->o_ids[i] == 0;
    counts->skipped_districts += skipped;
    counts->deliveries_with_skip += skipped > 0;
}

void transaction_count_inputs(const struct transaction *transaction, struct interval *interval)
{
    Pb__InputCounts *counts = &interval->inputs;
    switch (transaction->type) {
    case TRANSACTION_NEW_ORDER: {
        uint32_t line_count = transaction->input.new_order.line_count;
        interval->orders_by_line_count[line_count - TPCC_MIN_ORDER_LINES]++;
        counts->order_lines += line_count;
        counts->remote_order_lines += transaction_remote_lines(transaction);
        break;
    }
    case TRANSACTION_PAYMENT:
        counts->remote_payments += transaction->input.payment.customer.w_id != transaction->w_id;
        counts->payments_by_name += transaction->input.payment.customer.c_id == 0;
        break;
    case TRANSACTION_ORDER_STATUS:
        counts->order_statuses_by_name += transaction->input.order_status.c_id == 0;
        break;
    case TRANSACTION_DELIVERY:
        count_skips(&transaction->output.delivery, counts);
        break;
    case TRANSACTION_STOCK_LEVEL:
        break;
    }
}
