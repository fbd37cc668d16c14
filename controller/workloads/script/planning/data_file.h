// Reads a data set from a CSV file with a header row, or from a tab-separated one named .tsv.
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"

// It starts as {0}. The owner frees the bytes of both texts.
struct data_table {
    struct text names;  // of the columns, each with a NUL
    struct text values; // as common/script/data_rows.h encodes them
    uint32_t columns;
    uint64_t rows;
};

// An error names the file, and the line where there is one.
bool data_file_read(const char *path, struct data_table *table, struct error *error);
// Returns false if the name is not a valid variable name, or if another column has it.
bool data_table_add_column(struct data_table *table, const char *name, struct error *error);
