// The values of a data set in memory. Each is its text and a NUL, row after row. The byte 0xff
// alone stands for NULL, and a text that begins with that byte gets a second one in front.
#pragma once

#include "common/base/text.h"

#include <string.h>

#define DATA_NULL_MARK '\xff'

struct data_rows {
    const char *bytes;
    size_t length;
    uint32_t columns;
    // data_rows_index sets the rest. If rows are short, only every nth row has an offset, so that
    // the index stays much smaller than the data.
    uint64_t count;
    uint32_t rows_per_entry;
    uint32_t *offsets;
};

// A null pointer as `value` stands for SQL's NULL.
void data_rows_add_value(struct text *bytes, const char *value, size_t length);
// Builds the index. Returns false unless the bytes are one or more whole rows. The caller frees
// `offsets`.
bool data_rows_index(struct data_rows *rows);
// Returns a pointer to the row's first value, for data_rows_next_value.
const char *data_rows_find(const struct data_rows *rows, uint64_t row);

// Returns the value at `*at`, or a null pointer for SQL's NULL. It sets `length`, and moves `*at`
// on to the next value.
static inline const char *data_rows_next_value(const char **at, size_t *length)
{
    const char *value = *at;
    *length = strlen(value);
    *at += *length + 1;
    if (*value != DATA_NULL_MARK)
        return value;
    return --*length > 0 ? value + 1 : NULL;
}
