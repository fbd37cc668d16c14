// Private to the database layer: decides how much of a server's error message may be stored in a
// result. Results get shared, and an error message can quote a row's values or a statement's
// parameters.
#pragma once

#include <libpq-fe.h>
#include <stdbool.h>
#include <stddef.h>

// Returns one field of a server's error, or "" if it has none.
static inline const char *error_field(const PGresult *result, int code)
{
    const char *text = PQresultErrorField(result, code);
    return text ? text : "";
}

// In the functions below, `user_sql` is the statement as written in the user's script, without the
// values of its variables, or NULL for one of our own statements. A name that appears in it is not
// secret.

// Returns whether the whole error may be stored, because it is about the server or the session and
// so quotes no data.
bool storable_is_whole(const PGresult *result, const char *user_sql);
// Returns whether none of the message may be stored, because a user's function raised it and any
// word of it may be data.
bool storable_is_nothing(const PGresult *result);
// For any other error, returns how many leading bytes of `words` (its message or its hint) may be
// stored: those before the first place where data could be quoted.
size_t storable_length(const PGresult *result, const char *words, const char *user_sql);
