// One business transaction: what a terminal enters (clauses 2.4.1 to 2.8.1) and what its screen
// would show (2.4.3 to 2.8.3). Plain values of about a kilobyte; nothing here waits or allocates.
#pragma once

#include "common/measure/interval.h"
#include "common/tpcc/tpcc.h"
#include "run.pb-c.h"

enum {
    UNUSED_ITEM = TPCC_ITEMS + 1, // the number that makes a New-Order roll back (2.4.1.5)
};

// Money is in cents and rates in ten-thousandths, so both are exact. Dates are the server's, in
// microseconds since 1970. A null date or carrier is 0.

struct customer_choice {
    uint32_t w_id;
    uint32_t d_id;
    uint32_t c_id;                     // 0 when chosen by name
    char c_last[TPCC_LAST_NAME_BYTES]; // empty when chosen by number
};

struct address {
    char street_1[21];
    char street_2[21];
    char city[21];
    char state[3];
    char zip[10];
};

struct customer_account {
    uint32_t c_id;
    char c_first[17];
    char c_middle[3];
    char c_last[TPCC_LAST_NAME_BYTES];
    int64_t c_balance_cents;
};

struct new_order_input {
    uint32_t d_id;
    uint32_t c_id;
    uint32_t line_count;
    struct ordered_item {
        uint32_t i_id;
        uint32_t supply_w_id;
        uint32_t quantity;
    } lines[TPCC_MAX_ORDER_LINES];
};

// After the intended rollback, the terminal shows only o_id, c_last and c_credit (2.4.3.4).
struct new_order_output {
    uint32_t o_id;
    int64_t o_entry_d;
    char c_last[TPCC_LAST_NAME_BYTES];
    char c_credit[3];
    uint32_t c_discount;
    uint32_t w_tax;
    uint32_t d_tax;
    int64_t total_cents;
    struct priced_item {
        char i_name[25];
        // Not shown on the screen; fetched only in SQL modes in which the client writes it back.
        char dist_info[25];
        char brand_generic;
        uint32_t s_quantity;
        uint32_t i_price_cents;
        uint32_t ol_amount_cents;
    } lines[TPCC_MAX_ORDER_LINES];
};

struct payment_input {
    uint32_t d_id;
    struct customer_choice customer;
    uint32_t amount_cents;
};

struct payment_output {
    struct address warehouse;
    struct address district;
    struct customer_account customer;
    struct address customer_address;
    char c_phone[17];
    int64_t c_since;
    char c_credit[3];
    int64_t c_credit_lim_cents;
    uint32_t c_discount;
    char c_data[201]; // empty unless the credit is bad
    int64_t h_date;
};

struct order_status_output {
    struct customer_account customer;
    uint32_t o_id;
    int64_t o_entry_d;
    uint32_t o_carrier_id;
    uint32_t line_count;
    struct order_line {
        struct ordered_item item;
        uint32_t ol_amount_cents;
        int64_t ol_delivery_d;
    } lines[TPCC_MAX_ORDER_LINES];
};

struct delivery_input {
    uint32_t carrier_id;
};

struct delivery_output {
    uint32_t o_ids[TPCC_DISTRICTS]; // 0 where the district was skipped
};

struct stock_level_input {
    uint32_t d_id;
    uint32_t threshold;
};

struct stock_level_output {
    uint32_t low_stock;
};

struct transaction {
    enum transaction_type type;
    uint32_t w_id; // the terminal's home warehouse
    union {
        struct new_order_input new_order;
        struct payment_input payment;
        struct customer_choice order_status;
        struct delivery_input delivery;
        struct stock_level_input stock_level;
    } input;
    union {
        struct new_order_output new_order;
        struct payment_output payment;
        struct order_status_output order_status;
        struct delivery_output delivery;
        struct stock_level_output stock_level;
    } output;
};

// Sets the transaction's type and home warehouse, and draws its random input. `terminal_d_id`, from
// 1 to 10, is the terminal's own district, which only Stock-Level uses (2.8.1.1). Call this once,
// outside the retry loop, so that a retry uses the same input.
void transaction_draw(struct transaction *transaction, enum transaction_type type, uint32_t w_id,
                      uint32_t terminal_d_id, const Pb__Workload *workload, struct random *random);

// Takes the place of an attempt in a simulated run. It makes up an empty output, in which a
// Delivery skips no district. Returns false for a New-Order that a database would have rolled back.
bool transaction_simulate(struct transaction *transaction);

uint32_t transaction_remote_lines(const struct transaction *new_order);

// Adds a committed or rolled-back transaction to `inputs` and `orders_by_line_count` (5.5.1.5).
void transaction_count_inputs(const struct transaction *transaction, struct interval *interval);
