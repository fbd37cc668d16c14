// Private to the database layer: the part of a server's error that a result may keep. Results get
// shared, and an error can quote a table's row or a statement's parameter.
#pragma once

#include <libpq-fe.h>
#include <stdbool.h>
#include <stddef.h>

// `user_sql` is the statement as its script has it, without the variables' values, or NULL if the
// statement is ours. A name that stands there is no secret.

// Whether the error is about the server or the session, so that none of its fields has a value.
bool storable_is_whole(const PGresult *result, const char *user_sql);
// Whether a function's author wrote the words, so that any of them may be a value.
bool storable_is_nothing(const PGresult *result);
// For any other error: how many bytes of its message or hint come before the first possible value.
size_t storable_length(const PGresult *result, const char *words, const char *user_sql);
