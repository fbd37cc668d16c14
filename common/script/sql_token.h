// Splits SQL into tokens by psql's rules of quoting, and judges a command by its tokens.
#pragma once

#include "common/script/script.h"

enum sql_token_kind {
    SQL_END,
    SQL_SPACE,
    SQL_LINE_COMMENT,
    SQL_BLOCK_COMMENT,
    SQL_STRING, // a text in single quotes or in dollar quotes
    SQL_QUOTED_NAME,
    SQL_WORD,
    SQL_VARIABLE,
    SQL_SYMBOL, // any other byte, or a run of colons
};

struct sql_token {
    enum sql_token_kind kind;
    const char *start;
    const char *end;
    bool is_unclosed; // a quote or comment that runs to the end of the text
};

struct sql_token sql_token_at(const char *text);
// Returns the first token that is neither white space nor a comment.
struct sql_token sql_token_skipping_space(const char *text);
bool sql_token_is_symbol(const struct sql_token *token, char symbol);
// Whether the token is one of `words`, ignoring case. `words` must be in lower case, with single
// spaces between them.
bool sql_token_is_among(const struct sql_token *token, const char *words);

// Examines `sql`, and sets the command's `effect`, `may_commit`, `copies_with_client` and
// `seeks_rows`.
void sql_find_effects(const char *sql, struct script_command *command);
// Returns the end of the first statement in plain SQL, behind its semicolon. Returns NULL if a
// quote or a comment is never closed, or if a backslash stands outside them.
const char *sql_statement_end(const char *text);
