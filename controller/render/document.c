#include "controller/render/blocks.h"

#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static const char *
printable_format(struct arena *arena, const char *format, va_list arguments)
{
    struct text text = {0};
    text_add_arguments(&text, format, arguments);
    const char *kept = arena_printable(arena, text.bytes);
    free(text.bytes);
    return kept;
}

// Sets `target` to what the calling function's `format` and further arguments say.
#define SET_FORMATTED(target, arena)                           \
    do {                                                       \
        va_list arguments;                                     \
        va_start(arguments, format);                           \
        (target) = printable_format(arena, format, arguments); \
        va_end(arguments);                                     \
    } while (0)

static struct block *add_block(struct document *document, enum block_kind kind)
{
    struct block *block = arena_new(&document->arena, 1, sizeof *block);
    block->kind = kind;
    block->shown_in = kind >= BLOCK_SECTION ? IN_PAGE : document->shown_in;
    *(document->last ? &document->last->next : &document->first) = block;
    document->last = block;
    return block;
}

static struct block *add_led_block(struct document *document, enum block_kind kind, enum tone tone,
                                   const char *lead)
{
    struct block *block = add_block(document, kind);
    block->tone = tone;
    block->lead = arena_printable(&document->arena, lead);
    return block;
}

void document_heading(struct document *document, const char *format, ...)
{
    SET_FORMATTED(add_block(document, BLOCK_HEADING)->text, &document->arena);
}

void document_paragraph(struct document *document, const char *format, ...)
{
    SET_FORMATTED(add_block(document, BLOCK_PARAGRAPH)->text, &document->arena);
}

void document_note(struct document *document, const char *format, ...)
{
    SET_FORMATTED(add_block(document, BLOCK_NOTE)->text, &document->arena);
}

void document_item(struct document *document, const char *format, ...)
{
    SET_FORMATTED(add_block(document, BLOCK_ITEM)->text, &document->arena);
}

void document_banner(struct document *document, enum tone tone, const char *lead,
                     const char *format, ...)
{
    SET_FORMATTED(add_led_block(document, BLOCK_PARAGRAPH, tone, lead)->text, &document->arena);
}

void document_remark(struct document *document, enum tone tone, const char *lead,
                     const char *format, ...)
{
    SET_FORMATTED(add_led_block(document, BLOCK_ITEM, tone, lead)->text, &document->arena);
}

void document_code(struct document *document, const char *code)
{
    add_block(document, BLOCK_CODE)->text = arena_printable(&document->arena, code);
}

void document_footer(struct document *document, const char *text)
{
    if (text)
        add_block(document, BLOCK_FOOTER)->text = arena_printable(&document->arena, text);
}

void document_section(struct document *document, const char *id, const char *title)
{
    add_led_block(document, BLOCK_SECTION, TONE_NONE, id)->text =
        arena_printable(&document->arena, title);
}

void document_fold(struct document *document, const char *format, ...)
{
    SET_FORMATTED(add_block(document, BLOCK_FOLD)->text, &document->arena);
}

void document_end_fold(struct document *document)
{
    add_block(document, BLOCK_FOLD_END);
}

void document_tile(struct document *document, const char *name, const char *value,
                   const char *format, ...)
{
    struct block *block = add_led_block(document, BLOCK_TILE, TONE_NONE, name);
    block->value = arena_printable(&document->arena, value);
    SET_FORMATTED(block->text, &document->arena);
}

void document_chart(struct document *document, const struct chart *chart)
{
    struct chart *copy = arena_new(&document->arena, 1, sizeof *copy);
    *copy = *chart;
    add_block(document, BLOCK_CHART)->chart = copy;
}

void document_strip_chart(struct document *document, const struct strip_chart *chart)
{
    struct strip_chart *copy = arena_new(&document->arena, 1, sizeof *copy);
    *copy = *chart;
    add_block(document, BLOCK_CHART)->strips = copy;
}

struct table *document_table(struct document *document, const char *const *titles)
{
    struct table *table = arena_new(&document->arena, 1, sizeof *table);
    table->arena = &document->arena;
    while (titles[table->column_count])
        table->column_count++;
    table->columns = arena_new(table->arena, table->column_count, sizeof *table->columns);
    for (size_t i = 0; titles[i]; i++) {
        struct table_column *column = &table->columns[i];
        const char *title = titles[i];
        if (*title == '+' || *title == '-')
            column->shown_in = *title++ == '+' ? IN_PAGE : IN_SUMMARY;
        column->numeric = *title == '>';
        column->title = arena_printable(table->arena, title + column->numeric);
    }
    add_block(document, BLOCK_TABLE)->table = table;
    return table;
}

static struct table_cell *add_cell(struct table *table, enum tone tone)
{
    size_t count = table->cell_count++;
    if ((count & (count - 1)) == 0)
        table->cells = memory_resize(table->cells, 2 * count + 1, sizeof *table->cells);
    table->cells[count] = (struct table_cell){.tone = tone};
    return &table->cells[count];
}

void table_cell(struct table *table, const char *format, ...)
{
    SET_FORMATTED(add_cell(table, TONE_NONE)->text, table->arena);
}

void table_count(struct table *table, uint64_t count)
{
    table_cell(table, "%s", text_count(count).text);
}

void table_badge(struct table *table, enum tone tone, const char *text)
{
    add_cell(table, tone)->text = arena_printable(table->arena, text);
}

void table_link(struct table *table, const char *text, const char *path)
{
    struct table_cell *cell = add_cell(table, TONE_NONE);
    cell->text = arena_printable(table->arena, text);
    cell->link = arena_printable(table->arena, path);
}

void table_end_row(struct table *table)
{
    while (table->cell_count % table->column_count)
        table_cell(table, "-");
}

void table_hide_empty_columns(struct table *table)
{
    for (size_t column = 1; column < table->column_count; column++) {
        bool is_empty = true;
        for (size_t i = column; i < table->cell_count; i += table->column_count)
            is_empty &= table->cells[i].text[strspn(table->cells[i].text, "0-")] == '\0';
        if (is_empty && table->columns[column].shown_in == IN_BOTH)
            table->columns[column].shown_in = IN_PAGE;
    }
}

struct table *document_facts(struct document *document)
{
    struct table *table = document_table(document, (const char *[]){"", "", NULL});
    table->of_facts = true;
    return table;
}

void table_fact(struct table *table, const char *name, const char *format, ...)
{
    table_cell(table, "%s", name);
    SET_FORMATTED(add_cell(table, TONE_NONE)->text, table->arena);
}

void document_write(const struct document *document, enum document_format format, FILE *out)
{
    if (format == DOCUMENT_HTML)
        html_write(document, out);
    else
        plain_write(document, format == DOCUMENT_MARKDOWN, out);
}

void document_fini(struct document *document)
{
    for (const struct block *block = document->first; block; block = block->next)
        if (block->table)
            free(block->table->cells);
    arena_clear(&document->arena);
}
