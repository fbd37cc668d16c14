// A document's page: one HTML file that needs nothing else.
#include "controller/render/blocks.h"
#include "hover.js.h"
#include "page.css.h"

#include <mbedtls/base64.h>
#include <mbedtls/md.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *css_class;
    const char *symbol;
} tones[] = {
    [TONE_NEUTRAL] = {"neutral", "&#8211;"},
    [TONE_GOOD] = {"good", "&#10003;"},
    [TONE_CAUTION] = {"caution", "!"},
    [TONE_BAD] = {"bad", "&#10005;"},
};

void html_text(FILE *out, const char *text)
{
    char *printable = text_make_printable(text_format("%s", text), false);
    for (const char *at = printable; *at != '\0'; at++) {
        if (strchr("<>&\"'", *at) != NULL)
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
    free(printable);
}

void html_element(FILE *out, const char *tag, const char *css_class, const char *text)
{
    if (css_class != NULL)
        fprintf(out, "<%s class=\"%s\">", tag, css_class);
    else
        fprintf(out, "<%s>", tag);
    html_text(out, text);
    fprintf(out, "</%s>", tag);
}

// Writes a Content-Security-Policy with which the browser loads nothing from anywhere, and runs no
// script but the page's own.
static void write_content_policy(FILE *out)
{
    unsigned char digest[32] = {0};
    unsigned char encoded[48] = {0};
    size_t length = 0;
    mbedtls_md(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), (const unsigned char *)HOVER_JS,
               strlen(HOVER_JS), digest);
    mbedtls_base64_encode(encoded, sizeof encoded, &length, digest, sizeof digest);
    fprintf(out,
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n",
            (const char *)encoded);
}

// Hatching tells areas apart where colour cannot.
static void write_patterns(FILE *out)
{
    static const int angles[] = {45, 135, 90};
    fputs("<svg class=\"patterns\" aria-hidden=\"true\"><defs>", out);
    for (size_t i = 0; i < ARRAY_LENGTH(angles); i++)
        fprintf(out,
                "<pattern id=\"hatch%zu\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
                "patternTransform=\"rotate(%d)\"><path d=\"M3 0V6\"/></pattern>",
                i, angles[i]);
    fputs("</defs></svg>\n", out);
}

static void write_top(FILE *out, const char *title, const char *subtitle)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
          out);
    write_content_policy(out);
    html_element(out, "title", NULL, title);
    fprintf(out, "\n<style>\n%s</style>\n</head>\n<body>\n", PAGE_CSS);
    write_patterns(out);
    fputs("<main>\n<header><p class=\"brand\">orderstorm</p>", out);
    html_element(out, "h1", NULL, title);
    if (subtitle != NULL)
        html_element(out, "p", "subtitle", subtitle);
    fputs("</header>\n", out);
}

// Whether the table is too wide for a phone. A phone then shows each row as a card, in which every
// cell has its column's title.
static bool needs_cards(const struct table *table)
{
    return table->column_count > 3;
}

static void write_cell_content(FILE *out, const struct table_cell *cell)
{
    if (cell->tone != TONE_NONE) {
        fprintf(out, "<span class=\"badge %s\"><i>%s</i>", tones[cell->tone].css_class,
                tones[cell->tone].symbol);
        html_text(out, cell->text);
        fputs("</span>", out);
    } else if (cell->link != NULL) {
        fputs("<a href=\"./", out);
        html_text(out, cell->link);
        fputs("\">", out);
        html_text(out, cell->text);
        fputs("</a>", out);
    } else {
        html_text(out, cell->text);
    }
}

static void write_cell(FILE *out, const struct table *table, size_t index)
{
    const struct table_cell *cell = &table->cells[index];
    const struct table_column *column = &table->columns[index % table->column_count];
    bool first = column == table->columns;
    if (first)
        fputs("\n<tr>", out);
    if (column->shown_in == IN_SUMMARY)
        return;
    const char *tag = table->of_facts && first ? "th" : "td";
    fprintf(out, "<%s", tag);
    if (cell->tone != TONE_NONE || column->numeric)
        fprintf(out, " class=\"%s\"", cell->tone != TONE_NONE ? "verdict" : "n");
    if (needs_cards(table) && !first && cell->tone == TONE_NONE) {
        fputs(" data-title=\"", out);
        html_text(out, column->title);
        fputc('"', out);
    }
    fputc('>', out);
    write_cell_content(out, cell);
    fprintf(out, "</%s>", tag);
}

static void write_rows(FILE *out, const struct table *table, size_t first_row, size_t end_row)
{
    if (table->of_facts) {
        fputs("<div class=\"table\"><table class=\"facts\"><tbody>", out);
    } else {
        fprintf(out, "<div class=\"table\"><table%s><thead><tr>",
                needs_cards(table) ? " class=\"cards\"" : "");
        for (size_t i = 0; i < table->column_count; i++)
            if (table->columns[i].shown_in != IN_SUMMARY)
                html_element(out, "th", table->columns[i].numeric ? "n" : NULL,
                             table->columns[i].title);
        fputs("</thead><tbody>", out);
    }
    for (size_t i = first_row * table->column_count; i < end_row * table->column_count; i++)
        write_cell(out, table, i);
    fputs("</tbody></table></div>", out);
}

static void write_table(FILE *out, const struct table *table)
{
    size_t rows = table->cell_count / table->column_count;
    bool folds = table->rows_in_view > 0 && rows > table->rows_in_view;
    write_rows(out, table, 0, folds ? table->rows_in_view : rows);
    if (!folds)
        return;
    fprintf(out, "<details><summary>%s more</summary>",
            text_count(rows - table->rows_in_view).text);
    write_rows(out, table, table->rows_in_view, rows);
    fputs("</details>", out);
}

static void write_banner(FILE *out, const struct block *block)
{
    fprintf(out, "<p class=\"%s %s\"><i>%s</i><span>",
            block->kind == BLOCK_ITEM ? "remark" : "banner", tones[block->tone].css_class,
            tones[block->tone].symbol);
    html_element(out, "strong", NULL, block->lead);
    fputc(' ', out);
    html_text(out, block->text);
    fputs("</span></p>", out);
}

static void write_block(FILE *out, const struct block *block)
{
    static const char *const tags[] = {
        [BLOCK_HEADING] = "h3", [BLOCK_PARAGRAPH] = "p", [BLOCK_NOTE] = "p",
        [BLOCK_ITEM] = "li",    [BLOCK_CODE] = "pre",    [BLOCK_FOOTER] = "footer",
    };
    if (block->tone != TONE_NONE) {
        write_banner(out, block);
    } else if (block->kind == BLOCK_TABLE) {
        write_table(out, block->table);
    } else if (block->strips) {
        strips_write_chart(block->strips, out);
    } else if (block->kind == BLOCK_CHART) {
        svg_write_chart(block->chart, out);
    } else if (block->kind == BLOCK_SECTION) {
        fputs("<section id=\"", out);
        html_text(out, block->lead);
        fputs("\">", out);
        html_element(out, "h2", NULL, block->text);
    } else if (block->kind == BLOCK_FOLD) {
        fputs("<details>", out);
        html_element(out, "summary", NULL, block->text);
    } else if (block->kind == BLOCK_FOLD_END) {
        fputs("</details>", out);
    } else if (block->kind == BLOCK_TILE) {
        fputs("<div class=\"tile\">", out);
        html_element(out, "span", NULL, block->lead);
        html_element(out, "strong", NULL, block->value);
        html_element(out, "small", NULL, block->text);
        fputs("</div>", out);
    } else {
        html_element(out, tags[block->kind], block->kind == BLOCK_NOTE ? "caption" : NULL,
                     block->text);
    }
    fputc('\n', out);
}

// The HTML tags that enclose a run of neighbouring blocks of one kind, such as the items of a list.
struct block_group {
    const char *opening;
    const char *closing;
};

static const struct block_group ungrouped = {"", ""};

static const struct block_group *group_of(const struct block *block)
{
    static const struct block_group list = {"<ul>", "</ul>"};
    static const struct block_group tiles = {"<div class=\"tiles\">", "</div>"};
    static const struct block_group columns = {"<div class=\"columns\">", "</div>"};
    if (block->strips || (block->chart && block->chart->half_width) ||
        (block->table && block->table->half_width))
        return &columns;
    if (block->kind == BLOCK_ITEM && block->tone == TONE_NONE)
        return &list;
    return block->kind == BLOCK_TILE ? &tiles : &ungrouped;
}

static void write_contents(FILE *out, const struct block *first_section)
{
    fputs("<nav aria-label=\"Contents\"><strong>Contents</strong>", out);
    for (const struct block *block = first_section; block; block = block->next) {
        if (block->kind != BLOCK_SECTION)
            continue;
        fputs(" <a href=\"#", out);
        html_text(out, block->lead);
        fputs("\">", out);
        html_text(out, block->text);
        fputs("</a>", out);
    }
    fputs("</nav>\n", out);
}

static size_t count_sections(const struct document *document)
{
    size_t count = 0;
    for (const struct block *block = document->first; block; block = block->next)
        count += block->kind == BLOCK_SECTION;
    return count;
}

void html_write(const struct document *document, FILE *out)
{
    write_top(out, document->page_title, document->page_subtitle);
    const struct block_group *group = &ungrouped;
    const char *section_closing = "";
    bool contents_due = count_sections(document) > 2;
    for (const struct block *block = document->first; block; block = block->next) {
        if (block->shown_in == IN_SUMMARY)
            continue;
        if (group_of(block) != group) {
            fprintf(out, "%s%s", group->closing, group_of(block)->opening);
            group = group_of(block);
        }
        if (block->kind == BLOCK_SECTION && contents_due) {
            write_contents(out, block);
            contents_due = false;
        }
        if (block->kind == BLOCK_SECTION || block->kind == BLOCK_FOOTER) {
            fputs(section_closing, out);
            section_closing = block->kind == BLOCK_SECTION ? "</section>\n" : "";
        }
        write_block(out, block);
    }
    fprintf(out, "%s%s</main>\n<script>%s</script>\n</body>\n</html>\n", group->closing,
            section_closing, HOVER_JS);
}
