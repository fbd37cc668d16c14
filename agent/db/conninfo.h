// Private to the database layer: passes a connection string and the controller's PG* environment
// variables to libpq, which interprets them. No error message from here quotes the string. libpq's
// own messages would, and a typing mistake in the string can move part of a password into any other
// setting.
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"
#include "database.pb-c.h"

#include <libpq-fe.h>

// Makes libpq use the controller's PG* environment variables in preference to this process's own.
// They replace those of any earlier job. Any thread may call it.
void conninfo_use_variables(const Pb__Database *database);

// Takes a URI, a keyword string or a database's name. Release the result with PQconninfoFree.
PQconninfoOption *conninfo_parse(const char *text, struct error *error);
// Returns false if a setting that error messages may quote, such as the host, seems to contain part
// of a password because the string is malformed.
bool conninfo_check(const PQconninfoOption *options, struct error *error);
// Returns the option's value, or "" if it is not set.
const char *conninfo_value(const PQconninfoOption *options, const char *keyword);

// Adds each option that has a value, as text_add_conninfo does.
void conninfo_add_all(struct text *string, const PQconninfoOption *options);

// Formats session settings as a value for libpq's `options` parameter. The caller frees it. Returns
// NULL if there are no settings.
char *conninfo_format_settings(Pb__Setting *const *settings, size_t count);
// Appends `settings` to the `options` that come from the string, from its service file or from
// PGOPTIONS. It may read files, and so may block.
void conninfo_extend_options(struct text *string, const char *settings);
