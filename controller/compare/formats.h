// A comparison in each of its formats. The caller checks the stream for errors.
#pragma once

#include "controller/compare/comparison.h"
#include "controller/render/document.h"

void comparison_write_json(struct comparison *comparison, FILE *out);
// False, with nothing written, if a journal can no longer be read.
bool comparison_write_document(struct comparison *comparison, enum document_format format,
                               FILE *out, struct error *error);
