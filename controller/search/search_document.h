// What a search found, for people.
#pragma once

#include "controller/render/document.h"
#include "controller/search/search.h"

// The texts live in the search's arena. They are printable, but need escaping for markup.
struct conclusion {
    const char *headline;
    const char *detail;    // sentences: what set the limit, and what to do next
    const char *pass_mark; // a sentence
};

struct conclusion conclusion_of(struct search *search);

// The caller checks `out` for errors.
void search_write_document(struct search *search, enum document_format format, FILE *out);
void search_write_html(struct search *search, FILE *out);
