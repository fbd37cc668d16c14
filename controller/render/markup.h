// The frame and the building blocks of a self-contained HTML page. Every text that these functions
// take is escaped, so it may come from anywhere. The caller checks the stream for errors.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// Safe in element content and in a quoted attribute. Control characters and invalid UTF-8 become
// '?'.
void html_text(FILE *out, const char *text);
// <tag class="css_class">text</tag>. The class may be NULL.
void html_element(FILE *out, const char *tag, const char *css_class, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// The subtitle may be NULL.
void html_page_begin(FILE *out, const char *title, const char *subtitle);
void html_page_end(FILE *out);

void html_section_begin(FILE *out, const char *id, const char *title);
void html_section_end(FILE *out);

// Lays out what it holds: "tiles", or "columns" for two charts or tables in a row.
void html_group_begin(FILE *out, const char *css_class);
void html_group_end(FILE *out);

// Folded until clicked.
void html_details_begin(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
void html_details_end(FILE *out);

// Each tone has a symbol as well as a colour.
enum tone {
    TONE_NEUTRAL,
    TONE_GOOD,
    TONE_CAUTION,
    TONE_BAD,
};

void html_tile(FILE *out, const char *name, const char *value, const char *remark);
void html_banner(FILE *out, enum tone tone, const char *headline, const char *detail);

// `headings` ends with NULL; one that starts with '>' heads a column of numbers. NULL instead of
// the list makes a table of facts.
void html_table_begin(FILE *out, const char *const *headings);
void html_table_end(FILE *out);
void html_row_begin(FILE *out);
void html_cell(FILE *out, const char *text);
void html_number_cell(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
void html_badge_cell(FILE *out, enum tone tone, const char *text);
// A whole row of a table of facts.
void html_fact(FILE *out, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
