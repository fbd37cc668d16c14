#include "agent/db/binary.h"

#include "common/base/memory.h"

#include <assert.h>
#include <endian.h>
#include <math.h>
#include <stdlib.h>

// The server counts time from the year 2000.
#define EPOCH_2000_UNIX_US INT64_C(946684800000000)

// A numeric is four 16-bit words (digit count, weight, sign, scale), then base-10000 digits. The
// first digit counts 10000^weight.
enum {
    NUMERIC_BASE = 10000,
    NUMERIC_PLACES = 4, // decimal digits in one base-10000 digit
    NUMERIC_NEGATIVE = 0x4000,
    NUMERIC_HEADER_BYTES = 8,
    NUMERIC_MAX_DIGITS = 8, // the most base-10000 digits in a numeric that we write
    SCALAR_FIELD_BOUND = FIELD_LENGTH_BYTES + NUMERIC_HEADER_BYTES + 2 * NUMERIC_MAX_DIGITS,
};

// An array is three 32-bit words (dimensions, has nulls, element type), a length and a lower bound
// for each dimension, then fields.
enum {
    EMPTY_ARRAY_BYTES = 12,
    ARRAY_HEADER_BYTES = 20,
};

static const uint64_t powers_of_ten[] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
};

uint32_t binary_oid(enum db_type type)
{
    static const uint32_t oids[] = {
        [DB_BOOL] = OID_BOOL,
        [DB_INT4] = OID_INT4,
        [DB_INT8] = OID_INT8,
        [DB_NUMERIC] = OID_NUMERIC,
        [DB_TEXT] = OID_TEXT,
        [DB_TIMESTAMP] = OID_TIMESTAMP,
        [DB_INT4_ARRAY] = OID_INT4_ARRAY,
        [DB_TEXT_ARRAY] = OID_TEXT_ARRAY,
    };
    return oids[type];
}

static char *put_bytes(char *to, const void *bytes, size_t length)
{
    return length ? mempcpy(to, bytes, length) : to;
}

char *binary_put_int16(char *to, int64_t number)
{
    assert(number >= INT16_MIN && number <= INT16_MAX);
    return put_bytes(to, &(uint16_t){htobe16((uint16_t)number)}, sizeof(uint16_t));
}

static char *put_int32(char *to, int64_t number)
{
    assert(number >= INT32_MIN && number <= INT32_MAX);
    return put_bytes(to, &(uint32_t){htobe32((uint32_t)number)}, sizeof(uint32_t));
}

static char *put_int64(char *to, int64_t number)
{
    return put_bytes(to, &(uint64_t){htobe64((uint64_t)number)}, sizeof(uint64_t));
}

static char *put_numeric(char *to, int64_t units, uint8_t scale)
{
    assert(scale <= DB_MAX_SCALE);
    uint64_t magnitude = units < 0 ? -(uint64_t)units : (uint64_t)units;
    int fraction_digits = (scale + NUMERIC_PLACES - 1) / NUMERIC_PLACES;
    uint64_t fraction =
        magnitude % powers_of_ten[scale] * powers_of_ten[fraction_digits * NUMERIC_PLACES - scale];

    uint16_t digits[NUMERIC_MAX_DIGITS]; // least significant first
    int end = 0;
    for (; end < fraction_digits; fraction /= NUMERIC_BASE)
        digits[end++] = (uint16_t)(fraction % NUMERIC_BASE);
    for (uint64_t whole = magnitude / powers_of_ten[scale]; whole; whole /= NUMERIC_BASE)
        digits[end++] = (uint16_t)(whole % NUMERIC_BASE);
    while (end > 0 && digits[end - 1] == 0)
        end--;
    int start = 0;
    while (start < end && digits[start] == 0)
        start++;

    to = binary_put_int16(to, end - start);
    to = binary_put_int16(to, end ? end - 1 - fraction_digits : 0);
    to = binary_put_int16(to, units < 0 ? NUMERIC_NEGATIVE : 0);
    to = binary_put_int16(to, scale);
    while (end > start)
        to = binary_put_int16(to, digits[--end]);
    return to;
}

static char *put_array_header(char *to, int64_t count, enum type_oid element_oid)
{
    to = put_int32(to, 1);
    to = put_int32(to, 0);
    to = put_int32(to, element_oid);
    to = put_int32(to, count);
    return put_int32(to, 1);
}

static char *put_int4_array(char *to, const int32_t *numbers, int64_t count)
{
    to = put_array_header(to, count, OID_INT4);
    for (int64_t i = 0; i < count; i++)
        to = put_int32(put_int32(to, sizeof *numbers), numbers[i]);
    return to;
}

static char *put_text_array(char *to, const char *const *texts, int64_t count)
{
    to = put_array_header(to, count, OID_TEXT);
    for (int64_t i = 0; i < count; i++) {
        size_t length = strlen(texts[i]);
        to = put_bytes(put_int32(to, (int64_t)length), texts[i], length);
    }
    return to;
}

static char *put_value(char *to, const struct db_value *value)
{
    switch (value->type) {
    case DB_BOOL:
        *to = (char)value->number;
        return to + 1;
    case DB_INT4:
        return put_int32(to, value->number);
    case DB_INT8:
        return put_int64(to, value->number);
    case DB_NUMERIC:
        return put_numeric(to, value->number, value->scale);
    case DB_TEXT:
        return put_bytes(to, value->items, (size_t)value->number);
    case DB_TIMESTAMP:
        return put_int64(to, value->number - EPOCH_2000_UNIX_US);
    case DB_INT4_ARRAY:
        return put_int4_array(to, value->items, value->number);
    case DB_TEXT_ARRAY:
        return put_text_array(to, value->items, value->number);
    case DB_NO_TYPE:
        break;
    }
    abort(); // every value must have a type
}

char *binary_put_field(char *to, const struct db_value *value)
{
    if (value->is_null)
        return put_int32(to, -1);
    char *end = put_value(to + FIELD_LENGTH_BYTES, value);
    put_int32(to, end - to - FIELD_LENGTH_BYTES);
    return end;
}

size_t binary_field_bound(const struct db_value *value)
{
    if (value->type == DB_TEXT)
        return FIELD_LENGTH_BYTES + (size_t)value->number;
    if (value->type < DB_INT4_ARRAY)
        return SCALAR_FIELD_BOUND;
    size_t bound =
        FIELD_LENGTH_BYTES + ARRAY_HEADER_BYTES + (size_t)value->number * SCALAR_FIELD_BOUND;
    for (int64_t i = 0; value->type == DB_TEXT_ARRAY && i < value->number; i++)
        bound += strlen(((const char *const *)value->items)[i]);
    return bound;
}

// Reads a big-endian unsigned number. If `length` is a constant, this compiles to one load and one
// byte swap.
static inline uint64_t get_unsigned(const char *bytes, size_t length)
{
    uint64_t bits = 0;
    memcpy(&bits, bytes, length);
    return be64toh(bits) >> 8 * (sizeof bits - length);
}

static int16_t get_int16(const char *bytes)
{
    return (int16_t)get_unsigned(bytes, sizeof(int16_t));
}

static int32_t get_int32(const char *bytes)
{
    return (int32_t)get_unsigned(bytes, sizeof(int32_t));
}

static bool read_integer(struct datum datum, int64_t *number)
{
    if (datum.oid == OID_INT4 && datum.length == 4)
        *number = get_int32(datum.bytes);
    else if (datum.oid == OID_INT2 && datum.length == 2)
        *number = get_int16(datum.bytes);
    else if (datum.oid == OID_INT8 && datum.length == 8)
        *number = (int64_t)get_unsigned(datum.bytes, 8);
    else if (datum.oid == OID_OID && datum.length == 4)
        *number = (int64_t)get_unsigned(datum.bytes, 4);
    else if (datum.oid == OID_BOOL && datum.length == 1)
        *number = (uint8_t)*datum.bytes;
    else
        return false;
    return true;
}

static bool read_float(struct datum datum, double *number)
{
    if (datum.oid == OID_FLOAT8 && datum.length == sizeof(double)) {
        memcpy(number, &(uint64_t){get_unsigned(datum.bytes, datum.length)}, sizeof(double));
    } else if (datum.oid == OID_FLOAT4 && datum.length == sizeof(float)) {
        float single;
        memcpy(&single, &(int32_t){get_int32(datum.bytes)}, sizeof(float));
        *number = single;
    } else {
        return false;
    }
    return isfinite(*number);
}

struct numeric {
    size_t digit_count;
    int weight;
    bool negative;
    const char *digits;
};

// Reads a numeric's header. Returns false if it is malformed, and also for NaN and the infinities.
static bool open_numeric(struct datum datum, struct numeric *numeric)
{
    if (datum.oid != OID_NUMERIC || datum.length < NUMERIC_HEADER_BYTES)
        return false;
    int sign = get_int16(datum.bytes + 4);
    *numeric = (struct numeric){
        .digit_count = get_unsigned(datum.bytes, 2),
        .weight = get_int16(datum.bytes + 2),
        .negative = sign == NUMERIC_NEGATIVE,
        .digits = datum.bytes + NUMERIC_HEADER_BYTES,
    };
    return (sign == 0 || numeric->negative) &&
           datum.length == NUMERIC_HEADER_BYTES + 2 * numeric->digit_count;
}

static bool scale_numeric(const struct numeric *numeric, uint8_t scale, int64_t *units)
{
    __int128 sum = 0;
    int exponent = numeric->weight * NUMERIC_PLACES + scale;
    for (size_t i = 0; i < numeric->digit_count && exponent >= -NUMERIC_PLACES; i++) {
        uint64_t digit = get_unsigned(numeric->digits + 2 * i, 2);
        if (exponent >= (int)ARRAY_LENGTH(powers_of_ten))
            return false;
        if (exponent >= 0)
            sum += (__int128)digit * powers_of_ten[exponent];
        else // the digit is small, and a 32-bit division is faster than a 64-bit one
            sum += (uint32_t)(digit + powers_of_ten[-exponent] / 2) /
                   (uint32_t)powers_of_ten[-exponent];
        exponent -= NUMERIC_PLACES;
    }
    sum = numeric->negative ? -sum : sum;
    *units = (int64_t)sum;
    return *units == sum;
}

static inline bool read_scaled(struct datum datum, uint8_t scale, int64_t *units)
{
    struct numeric numeric;
    double number;
    if (read_integer(datum, units))
        return !__builtin_mul_overflow(*units, (int64_t)powers_of_ten[scale], units);
    if (open_numeric(datum, &numeric))
        return scale_numeric(&numeric, scale, units);
    if (!read_float(datum, &number))
        return false;
    number *= (double)powers_of_ten[scale];
    if (fabs(number) >= 0x1p63)
        return false;
    *units = llround(number);
    return true;
}

bool binary_read_scaled(struct datum datum, uint8_t scale, int64_t *units)
{
    assert(scale <= DB_MAX_SCALE);
    return read_scaled(datum, scale, units);
}

bool binary_read_timestamp(struct datum datum, int64_t *unix_us)
{
    if ((datum.oid != OID_TIMESTAMP && datum.oid != OID_TIMESTAMPTZ) || datum.length != 8)
        return false;
    int64_t since_2000_us = (int64_t)get_unsigned(datum.bytes, datum.length);
    bool is_minus_infinity = since_2000_us == INT64_MIN;
    return !is_minus_infinity &&
           !__builtin_add_overflow(since_2000_us, EPOCH_2000_UNIX_US, unix_us);
}

bool binary_is_text(uint32_t oid)
{
    return oid == OID_TEXT || oid == OID_VARCHAR || oid == OID_BPCHAR || oid == OID_NAME ||
           oid == OID_CHAR;
}

bool binary_open_array(struct datum datum, struct array_reader *array)
{
    *array = (struct array_reader){0};
    if (datum.length == EMPTY_ARRAY_BYTES)
        return get_int32(datum.bytes) == 0;
    if (datum.length < ARRAY_HEADER_BYTES || get_int32(datum.bytes) != 1)
        return false;
    *array = (struct array_reader){
        .count = get_unsigned(datum.bytes + EMPTY_ARRAY_BYTES, 4),
        .element_oid = (uint32_t)get_int32(datum.bytes + 8),
        .next = datum.bytes + ARRAY_HEADER_BYTES,
        .end = datum.bytes + datum.length,
    };
    return true;
}

// Reads the array's next element. For a NULL element, `element->bytes` is NULL.
static inline bool next_element(struct array_reader *array, struct datum *element)
{
    if (array->end - array->next < FIELD_LENGTH_BYTES)
        return false;
    int32_t length = get_int32(array->next);
    array->next += FIELD_LENGTH_BYTES;
    *element = (struct datum){.oid = array->element_oid};
    if (length < 0)
        return true;
    if (length > array->end - array->next)
        return false;
    element->bytes = array->next;
    element->length = (size_t)length;
    array->next += length;
    return true;
}

bool binary_read_scaled_array(struct array_reader array, uint8_t scale, int64_t *numbers)
{
    assert(scale <= DB_MAX_SCALE);
    for (size_t i = 0; i < array.count; i++) {
        struct datum element;
        numbers[i] = 0;
        if (!next_element(&array, &element) ||
            (element.bytes && !read_scaled(element, scale, &numbers[i])))
            return false;
    }
    return true;
}

bool binary_read_text_array(struct array_reader array, struct db_span *texts)
{
    for (size_t i = 0; i < array.count; i++) {
        struct datum element;
        if (!next_element(&array, &element) || !binary_is_text(element.oid))
            return false;
        texts[i] = (struct db_span){element.bytes ? element.bytes : "", element.length};
    }
    return true;
}
