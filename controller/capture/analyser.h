// The tokens of the one statement that is being analysed, and the edits that turn them into its
// wording. It serves statement.c, which calls on slots.c and set_statements.c to make the edits.
#pragma once

#include "controller/capture/statement.h"

#include <jansson.h>
#include <pg_query/pg_query.pb-c.h>

#define DIGITS "0123456789"

// How one token of the logged text appears in the wording.
struct edit {
    const char *replacement; // NULL keeps the token
    bool has_literal;
    // The token begins a new slot. In a list of literals, only the first does.
    bool opens_slot;
    struct literal literal;
    struct slot slot;
    const char *suffix; // written behind the token, or NULL
};

struct analyser {
    const char *text;
    struct arena *arena;
    size_t count;
    PgQuery__ScanToken **tokens; // without comments
    struct edit *edits;
    size_t literal_count;
    // The number of words that suggest a password, not counting columns that are only selected.
    size_t password_words;
    // The value of slot.keeps_integers for the slots of the expression that is being walked.
    bool keeps_integers;
    const char *table, *verb, *function;
    struct statement statement;
};

// Returns the string under that key of a parse tree's node, or "" if there is none.
const char *node_text(const json_t *object, const char *key);
// Returns the last part of a qualified name.
const char *node_last_name(const json_t *names);
// `words` are in lower case, with spaces between them.
bool word_is_among(const char *word, const char *words);
bool word_suggests_password(const char *name);
// A script would take a colon before a name for a variable, even inside quotes.
bool token_is_safe_in_script(const char *token);

const char *analyser_token_text(const struct analyser *analyser, size_t index);
// Returns a PgQuery__Token, or 0 beyond the last token.
int analyser_token_kind(const struct analyser *analyser, size_t index);
// Returns the index of the token at which a parse tree's node begins, or `analyser->count` if there
// is none.
size_t analyser_token_of(const struct analyser *analyser, const json_t *node);
// Finds the first and last token of a constant or a parameter. False for any other node, and for a
// constant that the grammar made of a keyword.
bool analyser_find_literal(const struct analyser *analyser, const json_t *wrapped, size_t *first,
                           size_t *last);
void analyser_drop_tokens(struct analyser *analyser, size_t first, size_t last);
// Turns a constant or a parameter into a slot, and returns the edit of its first token. Returns
// NULL for any other node.
struct edit *analyser_take_literal(struct analyser *analyser, const json_t *wrapped,
                                   enum slot_typing typing);
// Leaves the statement out. The first reason given is the one that counts.
void analyser_omit(struct analyser *analyser, enum omission omission);
