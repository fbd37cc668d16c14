#include "agent/tpcc/dataset/population.h"

#include "agent/tpcc/dataset/copy_format.h"
#include "common/memory.h"
#include "common/tpcc.h"

#include <stdlib.h>

enum {
    PIECE_BYTES = 64 * 1024,
    ENTITY_BYTES = 4096, // more than any row, or all lines of an order
    CHARACTERS_PER_DRAW = 8,
    ORDERS = TPCC_CUSTOMERS, // for each district
    NEW_ORDERS = 900,
    FIRST_NEW_ORDER = ORDERS - NEW_ORDERS + 1,
    LAST_NAMES = 1000,
    DIST_INFO_LENGTH = 24,
    PAYMENT_CENTS = 1000, // each customer has paid once
};

// Each warehouse has a random stream for each table, and these.
enum {
    STREAM_LINE_COUNTS = TABLES, // read by both the orders and their lines
    STREAM_C_LOAD,
    STREAMS,
};

struct population {
    enum table table;
    uint32_t w_id;
    uint32_t c_load;
    int64_t now_us;
    struct random random;
    struct random line_counts;
    uint32_t entities; // written so far: rows, or for order_line, orders
    uint64_t rows;
    bool ended;
    uint16_t unused_customers[TPCC_CUSTOMERS];
    char piece[PIECE_BYTES + ENTITY_BYTES];
};

// Digits, then letters: every alphabet is a run of these.
static const char characters[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

struct alphabet {
    uint32_t first;
    uint32_t size;
};

static const struct alphabet digits = {0, 10};
static const struct alphabet letters = {10, 52};
static const struct alphabet alphanumerics = {0, 62};

static struct random stream(uint64_t seed, uint32_t w_id, unsigned number)
{
    return random_stream(seed, (uint64_t)w_id * STREAMS + number);
}

uint32_t population_c_load(uint64_t seed)
{
    struct random random = stream(seed, 0, STREAM_C_LOAD);
    return random_between(&random, 0, TPCC_A_LAST_NAME);
}

// Reads each draw as a fraction and takes its first digits in the alphabet's base. Writes whole
// draws, so up to seven bytes beyond `length`.
static inline void fill(char *at, struct random *random, struct alphabet alphabet, uint32_t length)
{
    struct random local = *random; // else every byte written could alias the state
    for (char *end = at + length; at < end; at += CHARACTERS_PER_DRAW) {
        uint64_t fraction = random_next(&local);
#pragma GCC unroll 8
        for (int i = 0; i < CHARACTERS_PER_DRAW; i++) {
            unsigned __int128 scaled = (unsigned __int128)fraction * alphabet.size;
            at[i] = characters[alphabet.first + (uint64_t)(scaled >> 64)];
            fraction = (uint64_t)scaled;
        }
    }
    *random = local;
}

static char *put_string(char *at, struct random *random, struct alphabet alphabet, uint32_t length)
{
    at = copy_32_bits(at, length);
    fill(at, random, alphabet, length);
    return at + length;
}

// 4.3.2.2
static char *put_a_string(char *at, struct random *random, uint32_t shortest, uint32_t longest)
{
    return put_string(at, random, alphanumerics, random_between(random, shortest, longest));
}

static bool one_in_ten(struct random *random)
{
    return random_between(random, 1, 10) == 1;
}

static char *put_brand_data(char *at, struct random *random)
{
    static const char mark[8] = {'O', 'R', 'I', 'G', 'I', 'N', 'A', 'L'};
    uint32_t length = random_between(random, 26, 50);
    char *end = put_string(at, random, alphanumerics, length);
    if (one_in_ten(random))
        memcpy(end - random_between(random, sizeof mark, length), mark, sizeof mark);
    return end;
}

// Both streets, city, state and zip (4.3.2.7).
static char *put_address(char *at, struct random *random)
{
    for (int i = 0; i < 3; i++)
        at = put_a_string(at, random, 10, 20);
    at = put_string(at, random, letters, 2);
    at = copy_32_bits(at, 9);
    fill(at, random, digits, 4);
    return copy_bytes(at + 4, "11111", 5);
}

// What warehouses and districts have alike: takings, tax, name and address.
static char *put_branch(char *at, struct random *random, int64_t customers)
{
    at = copy_money(at, customers * PAYMENT_CENTS);
    at = copy_rate(at, random_between(random, 0, 2000));
    at = put_a_string(at, random, 6, 10);
    return put_address(at, random);
}

static char *put_key(char *at, const struct population *p, uint32_t d_id, uint32_t id)
{
    return copy_integer(copy_integer(copy_integer(at, p->w_id), d_id), id);
}

static char *begin_row(char *at, struct population *p, uint16_t fields)
{
    p->rows++;
    return copy_row(at, fields);
}

static char *put_item(char *at, struct population *p, uint32_t d_id, uint32_t i_id)
{
    (void)d_id;
    at = copy_integer(begin_row(at, p, 5), i_id);
    at = copy_integer(at, random_between(&p->random, 1, 10000));
    at = copy_money(at, random_between(&p->random, 100, 10000));
    at = put_a_string(at, &p->random, 14, 24);
    return put_brand_data(at, &p->random);
}

static char *put_warehouse(char *at, struct population *p, uint32_t d_id, uint32_t id)
{
    (void)d_id, (void)id;
    at = copy_integer(begin_row(at, p, 9), p->w_id);
    return put_branch(at, &p->random, TPCC_DISTRICTS * TPCC_CUSTOMERS);
}

static char *put_district(char *at, struct population *p, uint32_t d_id, uint32_t id)
{
    (void)id;
    at = put_key(begin_row(at, p, 11), p, d_id, ORDERS + 1);
    return put_branch(at, &p->random, TPCC_CUSTOMERS);
}

static char *put_stock(char *at, struct population *p, uint32_t d_id, uint32_t i_id)
{
    (void)d_id;
    at = copy_integer(begin_row(at, p, 17), p->w_id);
    at = copy_integer(at, i_id);
    at = copy_bigint(at, 0);
    at = copy_integer(at, random_between(&p->random, 10, 100));
    at = copy_integer(at, 0);
    at = copy_integer(at, 0);
    at = put_brand_data(at, &p->random);
    for (int i = 0; i < TPCC_DISTRICTS; i++)
        at = put_string(at, &p->random, letters, DIST_INFO_LENGTH);
    return at;
}

static char *put_last_name(char *at, struct population *p, uint32_t c_id)
{
    uint32_t number = c_id <= LAST_NAMES
                          ? c_id - 1
                          : tpcc_nurand(&p->random, TPCC_A_LAST_NAME, 0, LAST_NAMES - 1, p->c_load);
    char name[TPCC_LAST_NAME_BYTES];
    uint32_t length = tpcc_last_name(number, name);
    return copy_text(at, name, length);
}

static char *put_customer(char *at, struct population *p, uint32_t d_id, uint32_t c_id)
{
    at = copy_bigint(begin_row(at, p, 21), p->now_us);
    at = put_key(at, p, d_id, c_id);
    at = copy_integer(at, 1);
    at = copy_integer(at, 0);
    at = copy_money(at, -PAYMENT_CENTS);
    at = copy_money(at, PAYMENT_CENTS);
    at = copy_money(at, 5000000);
    at = copy_rate(at, random_between(&p->random, 0, 5000));
    at = copy_text(at, one_in_ten(&p->random) ? "BC" : "GC", 2);
    at = put_last_name(at, p, c_id);
    at = put_a_string(at, &p->random, 8, 16);
    at = copy_text(at, "OE", 2);
    at = put_address(at, &p->random);
    at = put_string(at, &p->random, digits, 16);
    return put_a_string(at, &p->random, 300, 500);
}

static char *put_history(char *at, struct population *p, uint32_t d_id, uint32_t c_id)
{
    at = copy_bigint(begin_row(at, p, 8), p->now_us);
    at = put_key(at, p, d_id, c_id);
    at = copy_integer(at, p->w_id);
    at = copy_integer(at, d_id);
    at = copy_money(at, PAYMENT_CENTS);
    return put_a_string(at, &p->random, 12, 24);
}

// The next entry of the district's random permutation: one step of a Fisher-Yates shuffle.
static uint32_t draw_customer(struct population *p, uint32_t o_id)
{
    if (o_id == 1)
        for (int i = 0; i < TPCC_CUSTOMERS; i++)
            p->unused_customers[i] = (uint16_t)(i + 1);
    uint32_t last = TPCC_CUSTOMERS - o_id;
    uint32_t drawn = random_between(&p->random, 0, last);
    uint32_t c_id = p->unused_customers[drawn];
    p->unused_customers[drawn] = p->unused_customers[last];
    return c_id;
}

static uint32_t draw_line_count(struct population *p)
{
    return random_between(&p->line_counts, TPCC_MIN_ORDER_LINES, TPCC_MAX_ORDER_LINES);
}

static char *put_order(char *at, struct population *p, uint32_t d_id, uint32_t o_id)
{
    at = copy_bigint(begin_row(at, p, 8), p->now_us);
    at = put_key(at, p, d_id, o_id);
    at = copy_integer(at, draw_customer(p, o_id));
    at = copy_integer(at, draw_line_count(p));
    at = copy_integer(at, 1);
    if (o_id >= FIRST_NEW_ORDER)
        return copy_null(at);
    return copy_integer(at, random_between(&p->random, 1, 10));
}

static char *put_new_order(char *at, struct population *p, uint32_t d_id, uint32_t id)
{
    return put_key(begin_row(at, p, 3), p, d_id, FIRST_NEW_ORDER + id - 1);
}

static char *put_order_lines(char *at, struct population *p, uint32_t d_id, uint32_t o_id)
{
    bool delivered = o_id < FIRST_NEW_ORDER;
    uint32_t lines = draw_line_count(p);
    for (uint32_t number = 1; number <= lines; number++) {
        at = put_key(begin_row(at, p, 10), p, d_id, o_id);
        at = copy_integer(at, number);
        at = copy_integer(at, random_between(&p->random, 1, TPCC_ITEMS));
        at = copy_integer(at, p->w_id);
        at = delivered ? copy_bigint(at, p->now_us) : copy_null(at);
        at = copy_integer(at, 5);
        at = copy_money(at, delivered ? 0 : random_between(&p->random, 1, 999999));
        at = put_string(at, &p->random, letters, DIST_INFO_LENGTH);
    }
    return at;
}

// `put` is called for districts and ids counted from 1.
static const struct recipe {
    char *(*put)(char *at, struct population *p, uint32_t d_id, uint32_t id);
    uint32_t districts;
    uint32_t ids;
} recipes[TABLES] = {
    [TABLE_ITEM] = {put_item, 1, TPCC_ITEMS},
    [TABLE_WAREHOUSE] = {put_warehouse, 1, 1},
    [TABLE_DISTRICT] = {put_district, TPCC_DISTRICTS, 1},
    [TABLE_STOCK] = {put_stock, 1, TPCC_ITEMS},
    [TABLE_CUSTOMER] = {put_customer, TPCC_DISTRICTS, TPCC_CUSTOMERS},
    [TABLE_HISTORY] = {put_history, TPCC_DISTRICTS, TPCC_CUSTOMERS},
    [TABLE_ORDER] = {put_order, TPCC_DISTRICTS, ORDERS},
    [TABLE_NEW_ORDER] = {put_new_order, TPCC_DISTRICTS, NEW_ORDERS},
    [TABLE_ORDER_LINE] = {put_order_lines, TPCC_DISTRICTS, ORDERS},
};

struct population *population_new(uint64_t seed, enum table table, uint32_t w_id, int64_t now_us)
{
    struct population *p = memory_new(1, sizeof *p);
    p->table = table;
    p->w_id = w_id;
    p->c_load = population_c_load(seed);
    p->now_us = now_us;
    p->random = stream(seed, w_id, table);
    p->line_counts = stream(seed, w_id, STREAM_LINE_COUNTS);
    return p;
}

void population_free(struct population *population)
{
    free(population);
}

size_t population_next(struct population *p, const char **bytes)
{
    *bytes = p->piece;
    if (p->ended)
        return 0;
    const struct recipe *recipe = &recipes[p->table];
    uint32_t total = recipe->districts * recipe->ids;
    char *at = p->entities == 0 ? copy_header(p->piece) : p->piece;
    for (; p->entities < total && at < p->piece + PIECE_BYTES; p->entities++)
        at = recipe->put(at, p, p->entities / recipe->ids + 1, p->entities % recipe->ids + 1);
    p->ended = p->entities == total;
    return (size_t)((p->ended ? copy_trailer(at) : at) - p->piece);
}

uint64_t population_rows(const struct population *population)
{
    return population->rows;
}
