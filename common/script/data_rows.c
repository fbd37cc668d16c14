#include "common/script/data_rows.h"

enum {
    // On average, each entry of the index covers at least this many bytes of data.
    BYTES_PER_ENTRY = 32
};

void data_rows_add_value(struct text *bytes, const char *value, size_t length)
{
    if (!value || (length > 0 && *value == DATA_NULL_MARK))
        text_add_bytes(bytes, &(char){DATA_NULL_MARK}, 1);
    text_add_bytes(bytes, value ? value : "", value ? length : 0);
    text_add_bytes(bytes, "", 1);
}

bool data_rows_index(struct data_rows *rows)
{
    const char *end = rows->bytes + rows->length;
    if (rows->length == 0 || rows->length > UINT32_MAX || end[-1] || rows->columns == 0)
        return false;
    uint64_t values = 0;
    for (const char *at = rows->bytes; at < end; at += strlen(at) + 1)
        values++;
    if (values % rows->columns != 0)
        return false;
    rows->count = values / rows->columns;
    rows->rows_per_entry = (uint32_t)(1 + BYTES_PER_ENTRY * rows->count / rows->length);
    uint64_t values_per_entry = (uint64_t)rows->rows_per_entry * rows->columns;
    uint32_t *entry = rows->offsets = memory_new(values / values_per_entry + 1, sizeof *entry);
    for (const char *at = rows->bytes; at < end;) {
        *entry++ = (uint32_t)(at - rows->bytes);
        for (uint64_t i = 0; i < values_per_entry && at < end; i++)
            at += strlen(at) + 1;
    }
    return true;
}

const char *data_rows_find(const struct data_rows *rows, uint64_t row)
{
    const char *at = rows->bytes + rows->offsets[row / rows->rows_per_entry];
    for (uint64_t skipped = row % rows->rows_per_entry * rows->columns; skipped > 0; skipped--)
        at += strlen(at) + 1;
    return at;
}
