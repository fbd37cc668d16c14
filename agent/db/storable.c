#include "agent/db/storable.h"

#include "common/base/memory.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool starts_with_any(const char *text, const char *const *starts)
{
    while (*starts && strncmp(text, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts != NULL;
}

#define STARTS_WITH_ANY(text, ...) starts_with_any(text, (const char *const[]){__VA_ARGS__, NULL})

// A user's function can raise any SQLSTATE, so the code is not enough. This also looks at which
// function and file of the server's source reported the error and, for an error that was passed on
// from another server, at its context.
bool storable_is_nothing(const PGresult *result)
{
    return STARTS_WITH_ANY(error_field(result, PG_DIAG_SQLSTATE), "P0001", "P0004", "38") ||
           STARTS_WITH_ANY(error_field(result, PG_DIAG_SOURCE_FUNCTION), "exec_stmt_raise") ||
           STARTS_WITH_ANY(error_field(result, PG_DIAG_SOURCE_FILE), "plpy", "plperl", "pltcl",
                           "Util.") ||
           strstr(error_field(result, PG_DIAG_CONTEXT), " RAISE");
}

// The first list of SQLSTATEs never quotes data: transaction states, prepared statements,
// conflicts, resources, operator intervention and locks. The second list covers connections,
// logins, dependencies, databases, objects' states and the operating system. A user's statement can
// raise those with a value in the message, as pg_read_file(name) does, so they are safe only from
// other sources. An error without an SQLSTATE comes from libpq, and one without a source file comes
// from a pooler.
bool storable_is_whole(const PGresult *result, const char *user_sql)
{
    const char *sqlstate = error_field(result, PG_DIAG_SQLSTATE);
    if (storable_is_nothing(result))
        return false;
    if (!*sqlstate || STARTS_WITH_ANY(sqlstate, "25", "26", "40", "42P05", "53", "57", "55P03"))
        return true;
    bool is_of_user = user_sql && *error_field(result, PG_DIAG_SOURCE_FILE) &&
                      STARTS_WITH_ANY(error_field(result, PG_DIAG_SEVERITY_NONLOCALIZED), "ERROR");
    return !is_of_user && STARTS_WITH_ANY(sqlstate, "08", "28", "2B", "3D", "55", "58");
}

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool has_word(const char *text, const char *word, size_t length)
{
    for (const char *at = text; *at; at++) {
        if (strncasecmp(at, word, length) == 0 && (at == text || !is_in_word(at[-1])) &&
            !is_in_word(at[length]))
            return true;
    }
    return false;
}

static bool is_known_name(const PGresult *result, const char *name, size_t length,
                          const char *user_sql)
{
    static const int naming_fields[] = {PG_DIAG_SCHEMA_NAME, PG_DIAG_TABLE_NAME,
                                        PG_DIAG_COLUMN_NAME, PG_DIAG_DATATYPE_NAME,
                                        PG_DIAG_CONSTRAINT_NAME};
    for (size_t i = 0; i < ARRAY_LENGTH(naming_fields); i++) {
        const char *named = error_field(result, naming_fields[i]);
        if (strlen(named) == length && strncmp(named, name, length) == 0)
            return true;
    }
    return user_sql && has_word(user_sql, name, length);
}

// Returns whether the failed statement cannot have taken a table's or a column's name from data.
// That is true of our own statements, and of static SQL in a PL/pgSQL function.
static bool has_fixed_names(const PGresult *result, const char *user_sql)
{
    const char *context = error_field(result, PG_DIAG_CONTEXT);
    if (!*context)
        return !user_sql;
    return *error_field(result, PG_DIAG_INTERNAL_QUERY) && strstr(context, "PL/pgSQL") &&
           !strstr(context, "EXECUTE") && !strstr(context, "OPEN");
}

// Returns whether `word` starts an unquoted name that does not appear in the statement, and so
// might be data. The server writes functions' names and the parts of qualified names without
// quotes.
static bool is_unknown_bare_name(const PGresult *result, const char *word, const char *user_sql)
{
    size_t length = 0;
    while (is_in_word(word[length]))
        length++;
    bool is_name = word[length] == '(' || (word[length] == '.' && is_in_word(word[length + 1]));
    return length > 0 && is_name && !is_known_name(result, word, length, user_sql);
}

// The server puts a value in quotes or after a colon, unless the value is a number. Translated
// messages use their own quotation marks, which are not ASCII. A value may itself contain quotes,
// so its end cannot be found, and everything from its start is dropped.
size_t storable_length(const PGresult *result, const char *words, const char *user_sql)
{
    const char *sqlstate = error_field(result, PG_DIAG_SQLSTATE);
    bool is_about_names = STARTS_WITH_ANY(sqlstate, "42", "3F", "0A");
    bool is_about_data = STARTS_WITH_ANY(sqlstate, "22");
    if (is_about_names && has_fixed_names(result, user_sql))
        return strlen(words);
    const char *at = words;
    for (; *at && (unsigned char)*at < 0x80; at++) {
        const char *closing = *at == '"' && !is_about_data ? strchr(at + 1, '"') : NULL;
        bool starts_word = at == words || !is_in_word(at[-1]);
        if (closing && is_known_name(result, at + 1, (size_t)(closing - at - 1), user_sql))
            at = closing;
        else if (*at == '"' || (*at == ':' && !is_about_names) ||
                 (starts_word &&
                  (strchr("'-0123456789", *at) || is_unknown_bare_name(result, at, user_sql))))
            break;
    }
    return (size_t)(at - words);
}
