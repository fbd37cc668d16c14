// Paragraphs, lists and tables, written as plain text or as Markdown. Whatever they are given stays
// text: control characters are replaced and markup is escaped. One thread at a time.
#pragma once

#include "common/base/memory.h"

#include <stdbool.h>
#include <stdio.h>

#define DOCUMENT_FORMAT __attribute__((format(printf, 2, 3)))

// Starts as {.out = stdout, .markdown = false}.
struct document {
    FILE *out;
    bool markdown;
    bool begun;
    bool in_list;
};

void document_heading(struct document *document, const char *format, ...) DOCUMENT_FORMAT;
// Plain text is wrapped at 80 columns.
void document_paragraph(struct document *document, const char *format, ...) DOCUMENT_FORMAT;
// Adds to a list under the paragraph before it.
void document_item(struct document *document, const char *format, ...) DOCUMENT_FORMAT;

// Cells fill it row by row.
struct table {
    size_t columns;
    size_t text_columns; // so many at the left are aligned left; the others hold numbers
    char **cells;
    size_t cell_count;
};

void table_cell(struct table *table, const char *format, ...) DOCUMENT_FORMAT;
// A table with these titles, which end with NULL.
struct table table_titled(size_t text_columns, const char *const *titles);
// Writes the table and frees its cells.
void document_table(struct document *document, struct table *table);
