#include "agent/workloads/tpcc/dataset/population.h"

#include "common/base/memory.h"
#include "common/tpcc/tpcc.h"

#include <stdlib.h>

enum {
    MAX_FIELDS = 21,
    ROW_TEXT_BYTES = 1024,
    CHARACTERS_PER_DRAW = 8,
    ORDERS = TPCC_CUSTOMERS, // for each district
    NEW_ORDERS = 900,
    FIRST_NEW_ORDER = ORDERS - NEW_ORDERS + 1,
    LAST_NAMES = 1000,
    DIST_INFO_LENGTH = 24,
    PAYMENT_CENTS = 1000, // in the initial data, each customer has made one payment of this amount
};

// Each warehouse has one random stream for each table, and these further streams.
enum {
    // The orders and their lines both draw from this, so that they agree.
    STREAM_LINE_COUNTS = TABLES,
    STREAM_C_LOAD,
    STREAMS,
};

struct population {
    enum table table;
    uint32_t w_id;
    uint32_t c_load;
    int64_t now_unix_us;
    struct random random;
    struct random line_counts;
    // The position of the row being generated. `id` counts items, customers or orders. `line` and
    // `lines` are used only for order_line.
    uint32_t d_id;
    uint32_t id;
    uint32_t line;
    uint32_t lines;
    struct db_value *next_field;
    char *next_text;
    struct db_value fields[MAX_FIELDS];
    char text[ROW_TEXT_BYTES];
    uint16_t unused_customers[TPCC_CUSTOMERS];
};

// Every alphabet that we draw from is a contiguous part of this string.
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

static uint32_t draw(struct population *p, uint32_t low, uint32_t high)
{
    return random_between(&p->random, low, high);
}

static inline void put(struct population *p, struct db_value value)
{
    *p->next_field++ = value;
}

static inline struct db_value money(int64_t cents)
{
    return db_numeric(cents, 2);
}

static inline struct db_value rate(uint32_t ten_thousandths)
{
    return db_numeric(ten_thousandths, 4);
}

// Adds the `length` bytes that were just written at `next_text` as the row's next field, and
// returns their end.
static inline char *put_written(struct population *p, uint32_t length)
{
    put(p, db_text_of(p->next_text, length));
    return p->next_text += length;
}

// Adds a random string as the next field, and returns its end. Each 64-bit random number gives
// several characters: it is treated as a fraction, whose leading digits in the alphabet's base are
// the characters.
static char *put_string(struct population *p, struct alphabet alphabet, uint32_t length)
{
    struct random random = p->random; // a local copy stays in a register while we write chars
    const char *symbols = characters + alphabet.first;
    for (char *at = p->next_text, *end = at + length; at < end; at += CHARACTERS_PER_DRAW) {
        uint64_t fraction = random_next(&random);
#pragma GCC unroll 8
        for (int i = 0; i < CHARACTERS_PER_DRAW; i++) {
            at[i] = symbols[((unsigned __int128)fraction * alphabet.size) >> 64];
            fraction *= alphabet.size;
        }
    }
    p->random = random;
    return put_written(p, length);
}

// Adds a random alphanumeric string, which the standard calls an "a-string" (4.3.2.2).
static void put_a_string(struct population *p, uint32_t shortest, uint32_t longest)
{
    put_string(p, alphanumerics, draw(p, shortest, longest));
}

static bool one_in_ten(struct population *p)
{
    return draw(p, 1, 10) == 1;
}

static void put_brand_data(struct population *p)
{
    static const char mark[] = {'O', 'R', 'I', 'G', 'I', 'N', 'A', 'L'};
    uint32_t length = draw(p, 26, 50);
    char *end = put_string(p, alphanumerics, length);
    if (one_in_ten(p))
        memcpy(end - draw(p, sizeof mark, length), mark, sizeof mark);
}

// Adds an address: two street lines, a city, a state and a zip code (4.3.2.7).
static void put_address(struct population *p)
{
    for (int i = 0; i < 3; i++)
        put_a_string(p, 10, 20);
    put_string(p, letters, 2);
    memset(put_string(p, digits, 9) - 5, '1', 5);
}

// Adds the columns that warehouses and districts have in common: the year-to-date payments, the tax
// rate, the name and the address.
static void put_branch(struct population *p, int64_t customers)
{
    put(p, money(customers * PAYMENT_CENTS));
    put(p, rate(draw(p, 0, 2000)));
    put_a_string(p, 6, 10);
    put_address(p);
}

static void put_in_district(struct population *p, uint32_t id)
{
    put(p, db_int4(p->w_id));
    put(p, db_int4(p->d_id));
    put(p, db_int4(id));
}

static void make_item(struct population *p)
{
    put(p, db_int4(p->id));
    put(p, db_int4(draw(p, 1, 10000)));
    put(p, money(draw(p, 100, 10000)));
    put_a_string(p, 14, 24);
    put_brand_data(p);
}

static void make_warehouse(struct population *p)
{
    put(p, db_int4(p->w_id));
    put_branch(p, TPCC_DISTRICTS * TPCC_CUSTOMERS);
}

static void make_district(struct population *p)
{
    put_in_district(p, ORDERS + 1);
    put_branch(p, TPCC_CUSTOMERS);
}

static void make_stock(struct population *p)
{
    put(p, db_int4(p->w_id));
    put(p, db_int4(p->id));
    put(p, db_int8(0));
    put(p, db_int4(draw(p, 10, 100)));
    put(p, db_int4(0));
    put(p, db_int4(0));
    put_brand_data(p);
    for (int i = 0; i < TPCC_DISTRICTS; i++)
        put_string(p, letters, DIST_INFO_LENGTH);
}

static uint32_t draw_last_name(struct population *p)
{
    if (p->id <= LAST_NAMES)
        return p->id - 1;
    return tpcc_nurand(&p->random, TPCC_A_LAST_NAME, 0, LAST_NAMES - 1, p->c_load);
}

static void make_customer(struct population *p)
{
    put(p, db_timestamp(p->now_unix_us));
    put_in_district(p, p->id);
    put(p, db_int4(1));
    put(p, db_int4(0));
    put(p, money(-PAYMENT_CENTS));
    put(p, money(PAYMENT_CENTS));
    put(p, money(5000000));
    put(p, rate(draw(p, 0, 5000)));
    put(p, db_text(one_in_ten(p) ? "BC" : "GC"));
    put_written(p, tpcc_last_name(draw_last_name(p), p->next_text));
    put_a_string(p, 8, 16);
    put(p, db_text("OE"));
    put_address(p);
    put_string(p, digits, 16);
    put_a_string(p, 300, 500);
}

static void make_history(struct population *p)
{
    put(p, db_timestamp(p->now_unix_us));
    put_in_district(p, p->id);
    put(p, db_int4(p->w_id));
    put(p, db_int4(p->d_id));
    put(p, money(PAYMENT_CENTS));
    put_a_string(p, 12, 24);
}

// The next entry of the district's random permutation: one step of a Fisher-Yates shuffle.
static uint32_t draw_customer(struct population *p)
{
    if (p->id == 1)
        for (int i = 0; i < TPCC_CUSTOMERS; i++)
            p->unused_customers[i] = (uint16_t)(i + 1);
    uint32_t last = TPCC_CUSTOMERS - p->id;
    uint32_t drawn = draw(p, 0, last);
    uint32_t c_id = p->unused_customers[drawn];
    p->unused_customers[drawn] = p->unused_customers[last];
    return c_id;
}

static uint32_t draw_line_count(struct population *p)
{
    return random_between(&p->line_counts, TPCC_MIN_ORDER_LINES, TPCC_MAX_ORDER_LINES);
}

static void make_order(struct population *p)
{
    put(p, db_timestamp(p->now_unix_us));
    put_in_district(p, p->id);
    put(p, db_int4(draw_customer(p)));
    put(p, db_int4(draw_line_count(p)));
    put(p, db_int4(1));
    put(p, p->id < FIRST_NEW_ORDER ? db_int4(draw(p, 1, 10)) : db_null(DB_INT4));
}

static void make_new_order(struct population *p)
{
    put_in_district(p, FIRST_NEW_ORDER + p->id - 1);
}

static void make_order_line(struct population *p)
{
    if (p->line == 1)
        p->lines = draw_line_count(p);
    bool delivered = p->id < FIRST_NEW_ORDER;
    put_in_district(p, p->id);
    put(p, db_int4(p->line));
    put(p, db_int4(draw(p, 1, TPCC_ITEMS)));
    put(p, db_int4(p->w_id));
    put(p, delivered ? db_timestamp(p->now_unix_us) : db_null(DB_TIMESTAMP));
    put(p, db_int4(5));
    put(p, money(delivered ? 0 : draw(p, 1, 999999)));
    put_string(p, letters, DIST_INFO_LENGTH);
}

static const struct recipe {
    void (*make)(struct population *p);
    uint32_t districts;
    uint32_t ids; // for each district
} recipes[TABLES] = {
    [TABLE_ITEM] = {make_item, 1, TPCC_ITEMS},
    [TABLE_WAREHOUSE] = {make_warehouse, 1, 1},
    [TABLE_DISTRICT] = {make_district, TPCC_DISTRICTS, 1},
    [TABLE_STOCK] = {make_stock, 1, TPCC_ITEMS},
    [TABLE_CUSTOMER] = {make_customer, TPCC_DISTRICTS, TPCC_CUSTOMERS},
    [TABLE_HISTORY] = {make_history, TPCC_DISTRICTS, TPCC_CUSTOMERS},
    [TABLE_ORDER] = {make_order, TPCC_DISTRICTS, ORDERS},
    [TABLE_NEW_ORDER] = {make_new_order, TPCC_DISTRICTS, NEW_ORDERS},
    [TABLE_ORDER_LINE] = {make_order_line, TPCC_DISTRICTS, ORDERS},
};

struct population *population_new(uint64_t seed, enum table table, uint32_t w_id,
                                  int64_t now_unix_us)
{
    struct population *p = memory_new(1, sizeof *p);
    p->table = table;
    p->w_id = w_id;
    p->c_load = population_c_load(seed);
    p->now_unix_us = now_unix_us;
    p->random = stream(seed, w_id, table);
    p->line_counts = stream(seed, w_id, STREAM_LINE_COUNTS);
    p->d_id = p->id = p->line = p->lines = 1;
    return p;
}

void population_free(struct population *population)
{
    free(population);
}

static void advance(struct population *p, const struct recipe *recipe)
{
    if (p->line++ < p->lines)
        return;
    p->line = 1;
    if (p->id++ < recipe->ids)
        return;
    p->id = 1;
    p->d_id++;
}

size_t population_next(struct population *population, const struct db_value **fields)
{
    const struct recipe *recipe = &recipes[population->table];
    *fields = population->fields;
    if (population->d_id > recipe->districts)
        return 0;
    population->next_field = population->fields;
    population->next_text = population->text;
    recipe->make(population);
    advance(population, recipe);
    return (size_t)(population->next_field - population->fields);
}
