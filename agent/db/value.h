// Values on their way to the server, as parameters or as fields of a COPY. They are plain structs
// that borrow their texts and arrays only for the call that takes them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum db_type {
    DB_NO_TYPE,
    DB_BOOL,
    DB_INT4,
    DB_INT8,
    DB_NUMERIC,
    DB_TEXT,       // in a COPY, also varchar and char
    DB_TIMESTAMP,  // without time zone; in a COPY, also with
    DB_INT4_ARRAY, // the arrays come last
    DB_TEXT_ARRAY,
};

enum {
    DB_MAX_SCALE = 12
};

struct db_value {
    enum db_type type;
    bool is_null;
    uint8_t scale;  // decimal places of numerics
    int64_t number; // or the length of a text or an array
    const void *items;
};

// A text inside an answer from the server. It has no terminating zero byte.
struct db_span {
    const char *bytes;
    size_t length;
};

// The last two arguments of a call that takes values: db_send(db, &s, DB_VALUES(db_int4(1))).
#define DB_VALUES(...)                      \
    (const struct db_value[]){__VA_ARGS__}, \
        sizeof((const struct db_value[]){__VA_ARGS__}) / sizeof(struct db_value)
#define DB_NO_VALUES NULL, 0

static inline struct db_value db_null(enum db_type type)
{
    return (struct db_value){.type = type, .is_null = true};
}

static inline struct db_value db_bool(bool truth)
{
    return (struct db_value){.type = DB_BOOL, .number = truth};
}

// The integers take any C integer that fits the SQL type, which is asserted.
static inline struct db_value db_int4(int64_t number)
{
    return (struct db_value){.type = DB_INT4, .number = number};
}

static inline struct db_value db_int8(int64_t number)
{
    return (struct db_value){.type = DB_INT8, .number = number};
}

// Exactly units / 10^scale: db_numeric(1050, 2) is 10.50.
static inline struct db_value db_numeric(int64_t units, uint8_t scale)
{
    return (struct db_value){.type = DB_NUMERIC, .scale = scale, .number = units};
}

static inline struct db_value db_text_of(const char *bytes, size_t length)
{
    return (struct db_value){.type = DB_TEXT, .number = (int64_t)length, .items = bytes};
}

static inline struct db_value db_text(const char *text)
{
    return db_text_of(text, strlen(text));
}

static inline struct db_value db_timestamp(int64_t unix_us)
{
    return (struct db_value){.type = DB_TIMESTAMP, .number = unix_us};
}

static inline struct db_value db_int4_array(const int32_t *numbers, size_t count)
{
    return (struct db_value){.type = DB_INT4_ARRAY, .number = (int64_t)count, .items = numbers};
}

static inline struct db_value db_text_array(const char *const *texts, size_t count)
{
    return (struct db_value){.type = DB_TEXT_ARRAY, .number = (int64_t)count, .items = texts};
}
