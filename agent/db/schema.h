// Private to the database layer: putting a schema's name into SQL. Pure functions.
#pragma once

#include "common/base/text.h"

// An identifier that holds no ' and no $, so it cannot end a quoted body around it. The caller
// frees it.
char *schema_quote(const char *name);
// Replaces the contents of `out` with `sql`, where each {schema} has become `quoted`.
void schema_expand(struct text *out, const char *sql, const char *quoted);
