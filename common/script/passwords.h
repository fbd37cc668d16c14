// Recognises passwords in SQL, so that they stay out of results and captured workloads.
#pragma once

#include "common/base/text.h"
#include "script.pb-c.h"

#include <stdbool.h>
#include <stddef.h>

// An application may store a password as its hash, which one of these functions computes.
#define SQL_HASH_FUNCTIONS "md5 digest sha224 sha256 sha384 sha512"

// Whether the name of a column, an option or a setting suggests that its value is a password.
bool sql_name_suggests_password(const char *name, size_t length);
// Whether a function, given by its name in any letter case, takes a password or a secret key.
bool sql_function_takes_password(const char *name, size_t length);

// Returns a copy of a script, or of a piece of SQL, with asterisks in place of its passwords. Only
// quoted texts and comments change, so the copy parses as the original does. Hiding twice gives the
// same as hiding once. The caller frees the copy.
char *script_hide_passwords(const char *text);
// Like script_hide_passwords, but the copy lives in the arena.
char *sql_without_passwords(const char *sql, struct arena *arena);
// Whether the SQL has asterisks where a password belongs, as a copy from a result folder has.
bool sql_lacks_password(const char *sql);
// The same as script_hide_passwords, for the text of a script in a message, which need not end with
// a NUL.
char *script_text_without_passwords(const Pb__Script *script);
