// Analyses the statements that change a session's settings.
#pragma once

#include "controller/capture/analyser.h"

// `node` is that of a SET or a RESET.
void set_statements_analyse(struct analyser *analyser, const json_t *node);
// Recognises a SELECT that only calls set_config(), perhaps for the session. Call it before the
// SELECT's values become slots.
void set_statements_analyse_select(struct analyser *analyser, const json_t *node);
// Whether a value is the name of a custom setting for a password, such as app.jwt_secret.
bool set_statements_names_password(const char *value);

// The next two take a statement that has a `setting_count`, and the values with which it ran. The
// caller frees the text that they return.

// Returns the names of the settings that the statement makes for the session, one on each line.
// Returns NULL if all its calls turn out to be local to the transaction.
char *set_statements_lasting_names(const struct statement *statement, const char *values);
// If the statement only makes the server's own settings for the session, it is treated like their
// SET, and this returns the wording of such a STATEMENT_SETTING. Otherwise it returns NULL.
char *set_statements_built_in_changes(const struct statement *statement, const char *values);
