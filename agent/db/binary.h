// Private to the database layer: encodes and decodes values in PostgreSQL's binary format. These
// are pure functions.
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

// Returns an upper bound on the size of the value as a field. A field is a length (-1 for NULL)
// followed by that many bytes.
size_t binary_field_bound(const struct db_value *value);
// Each of these writes at `to`, and returns a pointer just past what it wrote.
char *binary_put_field(char *to, const struct db_value *value);
char *binary_put_int16(char *to, int64_t number);

// One value from the server.
struct datum {
    uint32_t oid;
    const char *bytes;
    size_t length;
};

// Each of these returns false if it cannot read that type, if the bytes are malformed, or if the
// value is out of range.
bool binary_read_scaled(struct datum datum, uint8_t scale, int64_t *units);
bool binary_read_timestamp(struct datum datum, int64_t *unix_us);

bool binary_is_text(uint32_t oid);

struct array_reader {
    size_t count;
    uint32_t element_oid;
    const char *next;
    const char *end;
};

// Starts reading an array. Returns false unless the array is empty or one-dimensional.
bool binary_open_array(struct datum datum, struct array_reader *array);
// These read all `array.count` elements. A NULL element becomes 0 or an empty text. They return
// false if the bytes are malformed or the elements have another type.
bool binary_read_scaled_array(struct array_reader array, uint8_t scale, int64_t *numbers);
bool binary_read_text_array(struct array_reader array, struct db_span *texts);
