// What a document holds, and the back ends that write it. For this folder only.
#pragma once

#include "controller/render/document.h"

enum block_kind {
    BLOCK_HEADING,
    BLOCK_PARAGRAPH,
    BLOCK_NOTE,
    BLOCK_ITEM,
    BLOCK_CODE,
    BLOCK_FOOTER,
    BLOCK_TABLE,
    BLOCK_SECTION,
    BLOCK_FOLD,
    BLOCK_FOLD_END,
    BLOCK_TILE,
    BLOCK_CHART,
};

// Control characters have been replaced in a block's own texts, but not in those of its chart.
struct block {
    enum block_kind kind;
    enum shown_in shown_in;
    enum tone tone;   // turns a paragraph into a banner, and an item into a remark
    const char *lead; // a banner's first words, a section's id, a tile's name
    const char *text;
    const char *value; // the figure that a tile shows in large type
    struct table *table;
    struct chart *chart;
    struct strip_chart *strips; // a BLOCK_CHART has either this or `chart`
    struct block *next;
};

void plain_write(const struct document *document, bool markdown, FILE *out);
void html_write(const struct document *document, FILE *out);
void svg_write_chart(const struct chart *chart, FILE *out);
void strips_write_chart(const struct strip_chart *chart, FILE *out);

// Writes the text escaped, so that it is safe in element content and in a quoted attribute.
void html_text(FILE *out, const char *text);
// Writes <tag class="css_class">text</tag>, with the text escaped. `css_class` may be NULL.
void html_element(FILE *out, const char *tag, const char *css_class, const char *text);
