// Reads the rows that one statement returned. The connection owns them; db.h says how long they
// stay valid.
//
// Rows and columns count from 0. NULL is read as 0 or "". So is a value that does not exist or has
// the wrong type, but that also makes db_check_reads and the connection's next round trip fail.
#pragma once

#include "agent/db/value.h"

struct db_rows;

size_t db_row_count(const struct db_rows *rows);

bool db_is_null(const struct db_rows *rows, size_t row, size_t column);
// The next three functions accept boolean, the integer types, oid, numeric, real and double
// precision.
bool db_get_bool(const struct db_rows *rows, size_t row, size_t column);
int64_t db_get_int(const struct db_rows *rows, size_t row, size_t column);
// The value times 10^scale, rounded half away from zero: 10.50 at scale 2 reads as 1050.
int64_t db_get_scaled(const struct db_rows *rows, size_t row, size_t column, uint8_t scale);
// Reads text, varchar, char, name and "char"; cast any other type to text in the query. The result
// always ends with a zero byte.
const char *db_get_text(const struct db_rows *rows, size_t row, size_t column);
// Microseconds since 1970, from a timestamp with or without time zone.
int64_t db_get_timestamp(const struct db_rows *rows, size_t row, size_t column);
// Reads a one-dimensional array of numbers as db_get_scaled does, and returns its length.
size_t db_get_scaled_array(const struct db_rows *rows, size_t row, size_t column, uint8_t scale,
                           int64_t *numbers, size_t capacity);

// Reads a one-dimensional array of texts, and returns its length.
size_t db_get_text_array(const struct db_rows *rows, size_t row, size_t column,
                         struct db_span *texts, size_t capacity);
