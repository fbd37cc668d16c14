#include "controller/render/document.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    LINE_COLUMNS = 80
};

static char *printable(const char *format, va_list arguments)
{
    struct text text = {0};
    text_add_arguments(&text, format, arguments);
    return text_make_printable(text.bytes, false);
}

static size_t width_of(const char *text, size_t bytes)
{
    size_t characters = 0;
    for (size_t i = 0; i < bytes; i++)
        characters += ((unsigned char)text[i] & 0xc0) != 0x80;
    return characters;
}

static void write_escaped(FILE *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        bool starts_link =
            strncmp(at, "://", 3) == 0 || (at - text >= 3 && strncasecmp(at - 3, "www.", 4) == 0);
        if (starts_link || strchr("\\`*_[]<>|&~#$@", *at))
            fputc('\\', out);
        fputc(*at, out);
    }
}

// Continues a line that already holds `indent` columns.
static void write_wrapped(FILE *out, const char *text, size_t indent)
{
    size_t column = indent;
    while (*text) {
        size_t spaces = strspn(text, " ");
        size_t bytes = strcspn(text + spaces, " ");
        size_t width = width_of(text + spaces, bytes);
        if (column > indent && column + spaces + width > LINE_COLUMNS) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
            text += spaces;
            spaces = 0;
        }
        fwrite(text, 1, spaces + bytes, out);
        column += spaces + width;
        text += spaces + bytes;
    }
}

static void begin_block(struct document *document)
{
    if (document->begun)
        fputc('\n', document->out);
    document->begun = true;
    document->in_list = false;
}

static void write_line(struct document *document, const char *prefix, const char *format,
                       va_list arguments)
{
    char *text = printable(format, arguments);
    fputs(prefix, document->out);
    if (document->markdown)
        write_escaped(document->out, text);
    else
        write_wrapped(document->out, text, strlen(prefix));
    fputc('\n', document->out);
    free(text);
}

void document_heading(struct document *document, const char *format, ...)
{
    begin_block(document);
    va_list arguments;
    va_start(arguments, format);
    write_line(document, document->markdown ? "### " : "", format, arguments);
    va_end(arguments);
}

void document_paragraph(struct document *document, const char *format, ...)
{
    begin_block(document);
    va_list arguments;
    va_start(arguments, format);
    write_line(document, "", format, arguments);
    va_end(arguments);
}

void document_item(struct document *document, const char *format, ...)
{
    if (document->markdown && !document->in_list)
        begin_block(document);
    document->in_list = true;
    va_list arguments;
    va_start(arguments, format);
    write_line(document, document->markdown ? "- " : "  - ", format, arguments);
    va_end(arguments);
}

void table_cell(struct table *table, const char *format, ...)
{
    table->cells = memory_resize(table->cells, table->cell_count + 1, sizeof *table->cells);
    va_list arguments;
    va_start(arguments, format);
    table->cells[table->cell_count++] = printable(format, arguments);
    va_end(arguments);
}

struct table table_titled(size_t text_columns, const char *const *titles)
{
    struct table table = {.text_columns = text_columns};
    for (; titles[table.columns]; table.columns++)
        table_cell(&table, "%s", titles[table.columns]);
    return table;
}

static void write_markdown_table(FILE *out, const struct table *table)
{
    for (size_t first = 0; first < table->cell_count; first += table->columns) {
        for (size_t column = 0; column < table->columns; column++) {
            fputs("| ", out);
            write_escaped(out, table->cells[first + column]);
            fputc(' ', out);
        }
        fputs("|\n", out);
        if (first > 0)
            continue;
        for (size_t column = 0; column < table->columns; column++)
            fputs(column < table->text_columns ? "|---" : "|--:", out);
        fputs("|\n", out);
    }
}

static void write_plain_row(FILE *out, const struct table *table, char *const *cells,
                            const size_t *widths)
{
    size_t owed = 0; // spaces are written only when something follows them
    for (size_t column = 0; column < table->columns; column++) {
        size_t padding = widths[column] - width_of(cells[column], strlen(cells[column]));
        bool left = column < table->text_columns;
        owed += left ? 0 : padding;
        if (cells[column][0]) {
            fprintf(out, "%*s%s", (int)owed, "", cells[column]);
            owed = 0;
        }
        owed += (left ? padding : 0) + 2;
    }
    fputc('\n', out);
}

static void write_plain_table(FILE *out, const struct table *table)
{
    size_t *widths = memory_new(table->columns, sizeof *widths);
    for (size_t first = 0; first < table->cell_count; first += table->columns) {
        for (size_t column = 0; column < table->columns; column++) {
            const char *cell = table->cells[first + column];
            size_t width = width_of(cell, strlen(cell));
            widths[column] = MAX(widths[column], width);
        }
    }
    for (size_t first = 0; first < table->cell_count; first += table->columns)
        write_plain_row(out, table, &table->cells[first], widths);
    free(widths);
}

void document_table(struct document *document, struct table *table)
{
    begin_block(document);
    if (document->markdown)
        write_markdown_table(document->out, table);
    else
        write_plain_table(document->out, table);
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i]);
    free(table->cells);
    *table = (struct table){0};
}
