// search.json: the answer, and what a search needs in order to resume. docs/capacity.md has the
// keys.
#pragma once

#include "controller/search/search.h"

#define SEARCH_FILE "search.json"

// The caller checks `out` for errors.
void search_json_write(struct search *search, FILE *out);
// Takes over the steps of the search in the folder, judging each afresh from its journal. Refuses a
// search that had other settings or another database.
bool search_json_resume(struct search *search, struct error *error);
