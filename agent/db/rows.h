// The answer to one statement. Its connection owns it; see db.h for how long it lasts.
//
// Rows and columns count from 0. NULL reads as 0 or "". A value that is not there, or that cannot
// be read as asked, reads the same, and fails db_check_reads and the connection's next round trip.
#pragma once

#include "agent/db/value.h"

struct db_rows;

size_t db_row_count(const struct db_rows *rows);

bool db_is_null(const struct db_rows *rows, size_t row, size_t column);
// These three read boolean, the integers, oid, numeric, real and double precision alike.
bool db_get_bool(const struct db_rows *rows, size_t row, size_t column);
int64_t db_get_int(const struct db_rows *rows, size_t row, size_t column);
// The value times 10^scale, rounded half away from zero: 10.50 at scale 2 reads as 1050.
int64_t db_get_scaled(const struct db_rows *rows, size_t row, size_t column, uint8_t scale);
// Reads text, varchar, char, name and "char"; cast anything else to text. Always terminated.
const char *db_get_text(const struct db_rows *rows, size_t row, size_t column);
// Microseconds since 1970, from a timestamp with or without time zone.
int64_t db_get_timestamp(const struct db_rows *rows, size_t row, size_t column);
// Reads a one-dimensional array of numbers as db_get_scaled does, and returns its length.
size_t db_get_scaled_array(const struct db_rows *rows, size_t row, size_t column, uint8_t scale,
                           int64_t *numbers, size_t capacity);

// The same for an array of texts.
size_t db_get_text_array(const struct db_rows *rows, size_t row, size_t column,
                         struct db_span *texts, size_t capacity);
