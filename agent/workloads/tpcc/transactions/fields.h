// Reads the columns of a one-row answer from left to right. A stored procedure returns the columns
// of all its statements in one row, so the same functions read the answers of both.
#pragma once

#include "agent/db/rows.h"
#include "agent/workloads/tpcc/transactions/transaction.h"

enum {
    SCALE_MONEY = 2,
    SCALE_RATE = 4,
    SCALE_EPOCH = 6, // seconds, read as microseconds
};

struct fields {
    const struct db_rows *rows;
    size_t column;
};

uint32_t fields_count(struct fields *row);
uint32_t fields_rate(struct fields *row);
int64_t fields_cents(struct fields *row);
int64_t fields_date(struct fields *row);
void fields_text(struct fields *row, char *text, size_t capacity);
// These read an array that has an element for each order line or district, and return its length.
size_t fields_numbers(struct fields *row, uint8_t scale, int64_t numbers[TPCC_MAX_ORDER_LINES]);
size_t fields_texts(struct fields *row, struct db_span texts[TPCC_MAX_ORDER_LINES]);

// Reads an address from one array column: two street lines, the city, the state and the zip code.
void fields_address(struct fields *row, struct address *address);
// Reads three columns: c_id, an array of the customer's three names, and c_balance.
void fields_account(struct fields *row, struct customer_account *account);

// Copies as much of the span as fits, and always adds a terminating zero byte.
void span_copy(char *text, size_t capacity, struct db_span span);
