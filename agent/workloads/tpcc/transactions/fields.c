#include "agent/workloads/tpcc/transactions/fields.h"

#include "agent/db/rows.h"

#include <string.h>

uint32_t fields_count(struct fields *row)
{
    return (uint32_t)db_get_int(row->rows, 0, row->column++);
}

uint32_t fields_rate(struct fields *row)
{
    return (uint32_t)db_get_scaled(row->rows, 0, row->column++, SCALE_RATE);
}

int64_t fields_cents(struct fields *row)
{
    return db_get_scaled(row->rows, 0, row->column++, SCALE_MONEY);
}

int64_t fields_date(struct fields *row)
{
    return db_get_timestamp(row->rows, 0, row->column++);
}

void span_copy(char *text, size_t capacity, struct db_span span)
{
    size_t length = span.length < capacity ? span.length : capacity - 1;
    if (length > 0)
        memcpy(text, span.bytes, length);
    text[length] = '\0';
}

void fields_text(struct fields *row, char *text, size_t capacity)
{
    const char *bytes = db_get_text(row->rows, 0, row->column++);
    span_copy(text, capacity, (struct db_span){bytes, strlen(bytes)});
}

size_t fields_numbers(struct fields *row, uint8_t scale, int64_t numbers[TPCC_MAX_ORDER_LINES])
{
    return db_get_scaled_array(row->rows, 0, row->column++, scale, numbers, TPCC_MAX_ORDER_LINES);
}

size_t fields_texts(struct fields *row, struct db_span texts[TPCC_MAX_ORDER_LINES])
{
    return db_get_text_array(row->rows, 0, row->column++, texts, TPCC_MAX_ORDER_LINES);
}

void fields_address(struct fields *row, struct address *address)
{
    struct db_span parts[TPCC_MAX_ORDER_LINES] = {0};
    fields_texts(row, parts);
    span_copy(address->street_1, sizeof address->street_1, parts[0]);
    span_copy(address->street_2, sizeof address->street_2, parts[1]);
    span_copy(address->city, sizeof address->city, parts[2]);
    span_copy(address->state, sizeof address->state, parts[3]);
    span_copy(address->zip, sizeof address->zip, parts[4]);
}

void fields_account(struct fields *row, struct customer_account *account)
{
    struct db_span names[TPCC_MAX_ORDER_LINES] = {0};
    account->c_id = fields_count(row);
    fields_texts(row, names);
    span_copy(account->c_first, sizeof account->c_first, names[0]);
    span_copy(account->c_middle, sizeof account->c_middle, names[1]);
    span_copy(account->c_last, sizeof account->c_last, names[2]);
    account->c_balance_cents = fields_cents(row);
}
