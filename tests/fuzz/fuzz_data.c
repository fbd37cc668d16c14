// Any bytes as a CSV or TSV file are refused by the file's name, or give whole rows.
#include "common/script/data_rows.h"
#include "controller/workloads/script/planning/data_file.h"
#include "tests/fuzz/fuzzer.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

static void check_rows(const struct data_table *table)
{
    struct data_rows rows = {table->values.bytes, table->values.length, .columns = table->columns};
    assert(data_rows_index(&rows) && rows.count == table->rows);
    const char *at = rows.bytes;
    for (uint64_t row = 0; row < rows.count; row++) {
        assert(data_rows_find(&rows, row) == at);
        for (size_t column = 0, length; column < rows.columns; column++)
            data_rows_next_value(&at, &length);
    }
    assert(at == rows.bytes + rows.length);
    free(rows.offsets);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = memchr(data, '\t', size) ? "rows.tsv" : "rows.csv";
    FILE *file = fopen(path, "wb");
    fwrite(data, 1, size, file);
    fclose(file);
    struct data_table table = {0};
    struct error error;
    if (data_file_read(path, &table, &error))
        check_rows(&table);
    else
        assert(!strncmp(error.message, path, strlen(path)));
    free(table.names.bytes);
    free(table.values.bytes);
    return 0;
}
