// Private to the database layer: reading a connection string without ever repeating it. libpq's own
// errors quote the text, and a slip in it can move part of a password into any other setting.
#pragma once

#include "common/base/error.h"

#include <libpq-fe.h>

// Takes a URI, a keyword string or a database's name. Release the result with PQconninfoFree.
PQconninfoOption *spelling_parse(const char *text, struct error *error);
// False if the value of a keyword that messages may repeat seems to have swallowed a password.
bool spelling_check_value(const char *keyword, const char *value, struct error *error);
