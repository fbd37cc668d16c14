#include "agent/db/rows.h"

#include "agent/db/binary.h"
#include "agent/db/classify.h"
#include "agent/db/connection.h"

#include <stdlib.h>

size_t db_row_count(const struct db_rows *rows)
{
    return (size_t)PQntuples(rows->result);
}

static void note_bad_read(const struct db_rows *rows, size_t row, size_t column, const char *fault)
{
    if (rows->db->bad_read)
        return;
    bool named = column < (size_t)PQnfields(rows->result);
    rows->db->bad_read =
        text_format("column %zu (%s) of row %zu in the server's answer %s", column + 1,
                    named ? PQfname(rows->result, (int)column) : "unnamed", row + 1, fault);
}

bool db_check_reads(struct db *db, struct db_error *error)
{
    if (!db->bad_read)
        return true;
    classify_as(error, DB_PERMANENT, "%s; check that the tables have the expected columns",
                db->bad_read);
    free(db->bad_read);
    db->bad_read = NULL;
    return false;
}

bool db_is_null(const struct db_rows *rows, size_t row, size_t column)
{
    if (row < db_row_count(rows) && column < (size_t)PQnfields(rows->result))
        return PQgetisnull(rows->result, (int)row, (int)column);
    note_bad_read(rows, row, column, "is missing");
    return true;
}

// Finds a value, and returns false if it is NULL or does not exist. libpq reports a length of 0 for
// both, so the slower check is needed only then.
static bool find_datum(const struct db_rows *rows, size_t row, size_t column, struct datum *datum)
{
    datum->length = (size_t)PQgetlength(rows->result, (int)row, (int)column);
    if (datum->length == 0 && db_is_null(rows, row, column))
        return false;
    datum->oid = PQftype(rows->result, (int)column);
    datum->bytes = PQgetvalue(rows->result, (int)row, (int)column);
    return true;
}

int64_t db_get_scaled(const struct db_rows *rows, size_t row, size_t column, uint8_t scale)
{
    int64_t units = 0;
    struct datum datum;
    if (!find_datum(rows, row, column, &datum) || binary_read_scaled(datum, scale, &units))
        return units;
    note_bad_read(rows, row, column, "is not a number in the expected range");
    return 0;
}

int64_t db_get_int(const struct db_rows *rows, size_t row, size_t column)
{
    return db_get_scaled(rows, row, column, 0);
}

bool db_get_bool(const struct db_rows *rows, size_t row, size_t column)
{
    return db_get_int(rows, row, column) != 0;
}

const char *db_get_text(const struct db_rows *rows, size_t row, size_t column)
{
    struct datum datum;
    if (!find_datum(rows, row, column, &datum))
        return "";
    if (binary_is_text(datum.oid))
        return datum.bytes; // libpq adds a terminating zero byte even to binary values
    note_bad_read(rows, row, column, "is not text");
    return "";
}

int64_t db_get_timestamp(const struct db_rows *rows, size_t row, size_t column)
{
    int64_t unix_us = 0;
    struct datum datum;
    if (!find_datum(rows, row, column, &datum) || binary_read_timestamp(datum, &unix_us))
        return unix_us;
    note_bad_read(rows, row, column, "is not a finite timestamp");
    return 0;
}

// Starts reading an array. One that is NULL or cannot be read is treated as empty.
static struct array_reader open_array(const struct db_rows *rows, size_t row, size_t column,
                                      size_t capacity)
{
    struct array_reader array = {0};
    struct datum datum;
    if (!find_datum(rows, row, column, &datum) ||
        (binary_open_array(datum, &array) && array.count <= capacity))
        return array;
    note_bad_read(rows, row, column, "is not an array of the expected length");
    return (struct array_reader){0};
}

size_t db_get_scaled_array(const struct db_rows *rows, size_t row, size_t column, uint8_t scale,
                           int64_t *numbers, size_t capacity)
{
    struct array_reader array = open_array(rows, row, column, capacity);
    if (binary_read_scaled_array(array, scale, numbers))
        return array.count;
    note_bad_read(rows, row, column, "is not an array of numbers in the expected range");
    return 0;
}

size_t db_get_text_array(const struct db_rows *rows, size_t row, size_t column,
                         struct db_span *texts, size_t capacity)
{
    struct array_reader array = open_array(rows, row, column, capacity);
    if (binary_read_text_array(array, texts))
        return array.count;
    note_bad_read(rows, row, column, "is not an array of texts");
    return 0;
}
