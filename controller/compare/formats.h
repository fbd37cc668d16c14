// A comparison in each of its formats. The caller checks the stream for errors.
#pragma once

#include "controller/compare/comparison.h"

#include <stdio.h>

void comparison_write_text(struct comparison *comparison, bool markdown, FILE *out);
void comparison_write_json(struct comparison *comparison, FILE *out);
// False, with nothing written, if a journal can no longer be read.
bool comparison_write_html(struct comparison *comparison, FILE *out, struct error *error);
