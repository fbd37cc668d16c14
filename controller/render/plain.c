// A document's summary, as text or Markdown.
#include "controller/render/blocks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    DEFAULT_COLUMNS = 80
};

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

// Writes text at the start of a Markdown line. There, spaces would begin a code block, and "-", "+"
// or "1." a list, so the spaces are dropped and the markers are escaped.
static void write_escaped_line(FILE *out, const char *text)
{
    text += strspn(text, " ");
    size_t digits = strspn(text, "0123456789");
    const char *rest = text + digits;
    fwrite(text, 1, digits, out);
    if (*rest && strchr(digits ? ".)" : "-+", *rest))
        fputc('\\', out);
    write_escaped(out, rest);
}

// Writes the text, wrapped at `columns`, onto a line that already holds `indent` columns. Further
// lines are indented by as much.
static void write_wrapped(FILE *out, const char *text, size_t indent, size_t columns)
{
    size_t column = indent;
    while (*text) {
        size_t spaces = strspn(text, " ");
        size_t bytes = strcspn(text + spaces, " ");
        size_t width = text_width(text + spaces, bytes);
        if (column > indent && column + spaces + width > columns) {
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

static void write_line(FILE *out, const struct block *block, bool markdown, size_t columns)
{
    const char *prefix = "";
    if (block->kind == BLOCK_ITEM)
        prefix = markdown ? "- " : "  - ";
    else if (block->kind == BLOCK_HEADING && markdown)
        prefix = "### ";
    char *text =
        text_format("%s%s%s", block->lead ? block->lead : "", block->lead ? " " : "", block->text);
    fputs(prefix, out);
    if (markdown)
        write_escaped_line(out, text);
    else
        write_wrapped(out, text, strlen(prefix), columns);
    fputc('\n', out);
    free(text);
}

// Row 0 holds the titles.
static const char *cell_text(const struct table *table, size_t row, size_t column)
{
    return row == 0 ? table->columns[column].title
                    : table->cells[(row - 1) * table->column_count + column].text;
}

static void write_markdown_table(FILE *out, const struct table *table, size_t rows)
{
    for (size_t row = 0; row <= rows; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            if (table->columns[column].shown_in == IN_PAGE)
                continue;
            fputs("| ", out);
            write_escaped(out, cell_text(table, row, column));
            fputc(' ', out);
        }
        fputs("|\n", out);
        if (row > 0)
            continue;
        for (size_t column = 0; column < table->column_count; column++)
            if (table->columns[column].shown_in != IN_PAGE)
                fputs(table->columns[column].numeric ? "|--:" : "|---", out);
        fputs("|\n", out);
    }
}

static void write_text_row(FILE *out, const struct table *table, size_t row, const size_t *widths)
{
    size_t owed = 0; // spaces are written only when something follows them
    for (size_t column = 0; column < table->column_count; column++) {
        if (table->columns[column].shown_in == IN_PAGE)
            continue;
        const char *text = cell_text(table, row, column);
        size_t padding = widths[column] - text_width(text, strlen(text));
        bool left = !table->columns[column].numeric;
        owed += left ? 0 : padding;
        if (text[0]) {
            fprintf(out, "%*s%s", (int)owed, "", text);
            owed = 0;
        }
        owed += (left ? padding : 0) + 2;
    }
    fputc('\n', out);
}

static void write_text_table(FILE *out, const struct table *table, size_t rows)
{
    size_t *widths = memory_new(table->column_count, sizeof *widths);
    for (size_t row = 0; row <= rows; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            const char *text = cell_text(table, row, column);
            size_t width = text_width(text, strlen(text));
            widths[column] = MAX(widths[column], width);
        }
    }
    for (size_t row = table->of_facts ? 1 : 0; row <= rows; row++)
        write_text_row(out, table, row, widths);
    free(widths);
}

void plain_write(const struct document *document, bool markdown, FILE *out)
{
    const struct block *previous = NULL;
    for (const struct block *block = document->first; block; block = block->next) {
        if (block->shown_in == IN_PAGE)
            continue;
        if (previous && (block->kind != BLOCK_ITEM || (markdown && previous->kind != BLOCK_ITEM)))
            fputc('\n', out);
        previous = block;
        const struct table *table = block->table;
        if (block->kind == BLOCK_CODE)
            fprintf(out, "    %s\n", block->text);
        else if (!table)
            write_line(out, block, markdown,
                       document->text_columns ? document->text_columns : DEFAULT_COLUMNS);
        else if (markdown)
            write_markdown_table(out, table, table->cell_count / table->column_count);
        else
            write_text_table(out, table, table->cell_count / table->column_count);
    }
}
