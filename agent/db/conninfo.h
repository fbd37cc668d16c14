// Private to the database layer: handing a connection string and the controller's variables to
// libpq, which interprets them. No error here repeats a string. libpq's own errors would, and a
// slip in the string can move part of a password into any other setting.
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"
#include "database.pb-c.h"

#include <libpq-fe.h>

// Puts the controller's PG* variables in front of this process's own, in place of those of an
// earlier job. Any thread may call it.
void conninfo_use_variables(const Pb__Database *database);

// Takes a URI, a keyword string or a database's name. Release the result with PQconninfoFree.
PQconninfoOption *conninfo_parse(const char *text, struct error *error);
// False if a value that messages may repeat seems to have swallowed a password.
bool conninfo_check(const PQconninfoOption *options, struct error *error);
// "" while unset.
const char *conninfo_value(const PQconninfoOption *options, const char *keyword);

// Adds each option that has a value, as text_add_conninfo does.
void conninfo_add_all(struct text *string, const PQconninfoOption *options);

// The settings as a value of `options`, which the caller frees; NULL if there are none.
char *conninfo_format_settings(Pb__Setting *const *settings, size_t count);
// Puts them after the `options` that the string, its service or PGOPTIONS gives. May read files.
void conninfo_extend_options(struct text *string, const char *settings);
