// Writes PostgreSQL's binary COPY format. Each function writes at `at`, where the caller has made
// room, and returns the position after what it wrote.
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline char *copy_bytes(char *at, const void *bytes, size_t length)
{
    memcpy(at, bytes, length);
    return at + length;
}

static inline char *copy_16_bits(char *at, uint16_t value)
{
    return copy_bytes(at, &(uint16_t){htobe16(value)}, sizeof value);
}

static inline char *copy_32_bits(char *at, uint32_t value)
{
    return copy_bytes(at, &(uint32_t){htobe32(value)}, sizeof value);
}

static inline char *copy_header(char *at)
{
    static const char signature[] = "PGCOPY\n\377\r\n";
    return copy_32_bits(copy_32_bits(copy_bytes(at, signature, sizeof signature), 0), 0);
}

static inline char *copy_trailer(char *at)
{
    return copy_16_bits(at, UINT16_MAX);
}

static inline char *copy_row(char *at, uint16_t fields)
{
    return copy_16_bits(at, fields);
}

static inline char *copy_null(char *at)
{
    return copy_32_bits(at, UINT32_MAX);
}

static inline char *copy_integer(char *at, uint32_t value)
{
    return copy_32_bits(copy_32_bits(at, sizeof value), value);
}

// Also a timestamp, in microseconds since 2000.
static inline char *copy_bigint(char *at, int64_t value)
{
    uint64_t bits = htobe64((uint64_t)value);
    return copy_bytes(copy_32_bits(at, sizeof bits), &bits, sizeof bits);
}

static inline char *copy_text(char *at, const char *text, uint32_t length)
{
    return copy_bytes(copy_32_bits(at, length), text, length);
}

// A numeric of less than 100 million, given in ten-thousandths, with `scale` decimal places. The
// server drops the base-10,000 digits that are zero.
static inline char *copy_numeric(char *at, int64_t ten_thousandths, uint16_t scale)
{
    const uint16_t base = 10000, digits = 3, weight = 1, negative = 0x4000;
    uint64_t size = (uint64_t)(ten_thousandths < 0 ? -ten_thousandths : ten_thousandths);
    at = copy_32_bits(at, 2 * (4U + digits));
    at = copy_16_bits(at, digits);
    at = copy_16_bits(at, weight);
    at = copy_16_bits(at, ten_thousandths < 0 ? negative : 0);
    at = copy_16_bits(at, scale);
    at = copy_16_bits(at, (uint16_t)(size / base / base));
    at = copy_16_bits(at, (uint16_t)(size / base % base));
    return copy_16_bits(at, (uint16_t)(size % base));
}

static inline char *copy_money(char *at, int64_t cents)
{
    return copy_numeric(at, cents * 100, 2);
}

static inline char *copy_rate(char *at, uint32_t ten_thousandths)
{
    return copy_numeric(at, ten_thousandths, 4);
}
