// What a search found, in words, and its steps as the cells of a table.
#pragma once

#include "controller/search/search.h"

// The texts live in the search's arena. They are printable, but need escaping for markup.
struct conclusion {
    const char *headline;
    const char *detail;    // sentences: what set the limit, and what to do next
    const char *pass_mark; // a sentence
};

struct conclusion conclusion_of(struct search *search);

enum {
    STEP_COLUMNS = 10,
    STEP_TEXT_COLUMNS = 3, // the others hold numbers
};

extern const char *const step_titles[STEP_COLUMNS + 1]; // ends with NULL

struct step_cells {
    const char *texts[STEP_COLUMNS];
};

struct step_cells step_cells(struct search *search, const struct step *step);
