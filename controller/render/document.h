// A document for people: built once, block by block, and then written as a summary (text or
// Markdown) or as a page (HTML that opens offline). Whatever it is given stays text: control
// characters are replaced and markup is escaped. One thread at a time.
#pragma once

#include "controller/render/chart.h"
#include "controller/render/strips.h"

#include <stdio.h>

#define PRINTF_AT(position) __attribute__((format(printf, position, (position) + 1)))

enum document_format {
    DOCUMENT_TEXT,
    DOCUMENT_MARKDOWN,
    DOCUMENT_HTML,
};

// Which forms of the document show a block or a column.
enum shown_in {
    IN_BOTH,
    IN_PAGE,    // only HTML
    IN_SUMMARY, // only text and Markdown
};

// On a page, each tone has a symbol as well as a colour.
enum tone {
    TONE_NONE,
    TONE_NEUTRAL,
    TONE_GOOD,
    TONE_CAUTION,
    TONE_BAD,
};

// Starts as {0}.
struct document {
    const char *page_title;
    const char *page_subtitle; // may be NULL
    enum shown_in shown_in;    // applies to the blocks that are added from now on
    size_t text_columns;       // where text is wrapped; 0 means 80
    // Holds the blocks, and may hold what they point to, such as a chart's values.
    struct arena arena;
    struct block *first;
    struct block *last;
};

// Writes the document to `out`, which the caller checks for write errors.
void document_write(const struct document *document, enum document_format format, FILE *out);
void document_fini(struct document *document);

void document_heading(struct document *document, const char *format, ...) PRINTF_AT(2);
void document_paragraph(struct document *document, const char *format, ...) PRINTF_AT(2);
// A paragraph in small type.
void document_note(struct document *document, const char *format, ...) PRINTF_AT(2);
// Adds to a list under the block before it.
void document_item(struct document *document, const char *format, ...) PRINTF_AT(2);
// Adds a paragraph that opens with the words `lead`. An HTML page shows it as a box, and should
// have at most three boxes at its top.
void document_banner(struct document *document, enum tone tone, const char *lead,
                     const char *format, ...) PRINTF_AT(4);
// An item that opens with `lead`. A page shows it as a line with the tone's symbol, without a box.
void document_remark(struct document *document, enum tone tone, const char *lead,
                     const char *format, ...) PRINTF_AT(4);
void document_code(struct document *document, const char *code);
// The small print that closes a page.
void document_footer(struct document *document, const char *text);

// The blocks below appear only on a page. A section lasts until the next one or the footer, and is
// listed in the contents.
void document_section(struct document *document, const char *id, const char *title);
// On an HTML page, the blocks between these two calls are collapsed until the reader clicks the
// title. Both calls must lie in the same section.
void document_fold(struct document *document, const char *format, ...) PRINTF_AT(2);
void document_end_fold(struct document *document);
// One figure in large type. Tiles that follow one another share a row.
void document_tile(struct document *document, const char *name, const char *value,
                   const char *format, ...) PRINTF_AT(4);
// Adds a chart to the page. It copies the struct, but not the arrays and strings that the struct
// points to.
void document_chart(struct document *document, const struct chart *chart);
void document_strip_chart(struct document *document, const struct strip_chart *chart);

struct table_column {
    const char *title;
    bool numeric;
    enum shown_in shown_in;
};

struct table_cell {
    const char *text;
    enum tone tone;
    const char *link; // may be NULL
};

// Cells are added row by row. A table lives as long as its document.
struct table {
    bool half_width;     // on a page; two such tables or charts share a row
    size_t rows_in_view; // a page hides further rows behind "N more"; 0 shows all

    struct arena *arena;
    bool of_facts;
    size_t column_count;
    struct table_column *columns;
    size_t cell_count;
    struct table_cell *cells;
};

// `titles` ends with NULL. A title that starts with '+' heads a column that only the page shows,
// and with '-' one that only the summary shows. A '>' after that sign, or at the start, marks a
// column of numbers, which is aligned to the right.
struct table *document_table(struct document *document, const char *const *titles);
void table_cell(struct table *table, const char *format, ...) PRINTF_AT(2);
void table_count(struct table *table, uint64_t count);
void table_badge(struct table *table, enum tone tone, const char *text);
// On a page, the text leads to `path`, which is relative to the page's folder.
void table_link(struct table *table, const char *text, const char *path);
// Fills what is left of the row with dashes.
void table_end_row(struct table *table);
// Call this once all rows are added. Text and Markdown then leave out the columns that hold only
// zeros and dashes.
void table_hide_empty_columns(struct table *table);

// A table of names and values, without titles.
struct table *document_facts(struct document *document);
void table_fact(struct table *table, const char *name, const char *format, ...) PRINTF_AT(3);
