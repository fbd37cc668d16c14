// A search for people. The caller checks `out` for errors.
#pragma once

#include "controller/search/search.h"

void search_write_text(struct search *search, bool markdown, FILE *out);
// One page that opens offline, with throughput and latency against load.
void search_write_html(struct search *search, FILE *out);
