// Private to the database layer: PostgreSQL's binary forms of values. Pure functions.
#pragma once

#include "agent/db/value.h"

enum type_oid {
    OID_BOOL = 16,
    OID_CHAR = 18,
    OID_NAME = 19,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_OID = 26,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_INT4_ARRAY = 1007,
    OID_TEXT_ARRAY = 1009,
    OID_BPCHAR = 1042,
    OID_VARCHAR = 1043,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_NUMERIC = 1700,
};

enum {
    FIELD_LENGTH_BYTES = 4
};

uint32_t binary_oid(enum db_type type);

// A field is a length, or -1 for NULL, followed by that many bytes.
size_t binary_field_bound(const struct db_value *value);
// Each returns the end of what it wrote.
char *binary_put_field(char *to, const struct db_value *value);
char *binary_put_int16(char *to, int64_t number);

// One value from the server.
struct datum {
    uint32_t oid;
    const char *bytes;
    size_t length;
};

// Each is false for a type that it cannot read, malformed bytes, or a value out of range.
bool binary_read_scaled(struct datum datum, uint8_t scale, int64_t *units);
bool binary_read_timestamp(struct datum datum, int64_t *unix_us);

bool binary_is_text(uint32_t oid);

struct array_reader {
    size_t count;
    uint32_t element_oid;
    const char *next;
    const char *end;
};

// False unless the array is empty or has one dimension.
bool binary_open_array(struct datum datum, struct array_reader *array);
// These fill `count` places, with 0 or no text for NULL. False for malformed bytes or another type.
bool binary_read_scaled_array(struct array_reader array, uint8_t scale, int64_t *numbers);
bool binary_read_text_array(struct array_reader array, struct db_span *texts);
