// Reads a data set from a CSV file with a header row, or from a tab-separated one named .tsv.
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"

// The rows of one data set, in memory. It starts as {0}. The owner frees `names.bytes` and
// `values.bytes`.
struct data_table {
    struct text names;  // the names of the columns, each followed by a NUL
    struct text values; // as common/script/data_rows.h encodes them
    uint32_t columns;
    uint64_t rows;
};

// Reads the file into `table`. An error message names the file, and the line if the fault lies in
// one.
bool data_file_read(const char *path, struct data_table *table, struct error *error);
// Returns false if the name is not a valid variable name, or if another column has it.
bool data_table_add_column(struct data_table *table, const char *name, struct error *error);
