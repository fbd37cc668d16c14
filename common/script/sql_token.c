#include "common/script/sql_token.h"

#include "common/script/names.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define SPACES " \t\n\r\f\v"

// Each of these returns the end of what starts at `at`, or NULL if the text ends first.

static const char *end_of_quoted(const char *at, bool has_escapes)
{
    char quote = *at++;
    for (; *at; at++) {
        if (has_escapes && *at == '\\' && at[1]) {
            at++;
        } else if (*at == quote) {
            // A doubled quote does not end the text. Nor does a quote that another follows after a
            // line break: an E'...' string then continues, with its backslash escapes.
            size_t gap = has_escapes ? strspn(at + 1, SPACES) : 0;
            if (at[1 + gap] != quote || (gap && !memchr(at + 1, '\n', gap)))
                return at + 1;
            at += 1 + gap;
        }
    }
    return NULL;
}

static const char *end_of_block_comment(const char *at)
{
    size_t depth = 0;
    while (*at) {
        bool opens = at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';
        at += opens || closes ? 2 : 1;
        depth += opens;
        if (closes && --depth == 0)
            return at;
    }
    return NULL;
}

static const char *end_of_dollar_quoted(const char *at, size_t tag_length)
{
    for (const char *next = at + tag_length; (next = strchr(next, '$')); next++)
        if (!strncmp(next, at, tag_length))
            return next + tag_length;
    return NULL;
}

static const char *end_of_word(const char *at)
{
    for (;;) {
        size_t length = *at == '$' || isdigit((unsigned char)*at) ? 1 : script_name_length(at);
        if (length == 0)
            return at;
        at += length;
    }
}

static struct sql_token token_until(enum sql_token_kind kind, const char *start, const char *end)
{
    return (struct sql_token){kind, start, end ? end : strchr(start, '\0'), !end};
}

struct sql_token sql_token_at(const char *text)
{
    if (!*text)
        return token_until(SQL_END, text, text);
    if (strchr(SPACES, *text))
        return token_until(SQL_SPACE, text, text + strspn(text, SPACES));
    if (text[0] == '-' && text[1] == '-')
        return token_until(SQL_LINE_COMMENT, text, text + strcspn(text, "\r\n"));
    if (text[0] == '/' && text[1] == '*')
        return token_until(SQL_BLOCK_COMMENT, text, end_of_block_comment(text));
    if (*text == '\'' || *text == '"')
        return token_until(*text == '"' ? SQL_QUOTED_NAME : SQL_STRING, text,
                           end_of_quoted(text, false));
    if ((*text == 'e' || *text == 'E') && text[1] == '\'')
        return token_until(SQL_STRING, text, end_of_quoted(text + 1, true));
    if (script_name_length(text))
        return token_until(SQL_WORD, text, end_of_word(text));
    size_t name_length = script_name_length(text + 1);
    if (*text == '$' && text[1 + name_length] == '$')
        return token_until(SQL_STRING, text, end_of_dollar_quoted(text, name_length + 2));
    if (*text == ':' && name_length)
        return token_until(SQL_VARIABLE, text, text + 1 + name_length);
    return token_until(SQL_SYMBOL, text, text + (*text == ':' ? strspn(text, ":") : 1));
}

struct sql_token sql_token_skipping_space(const char *text)
{
    struct sql_token token = sql_token_at(text);
    while (token.kind == SQL_SPACE || token.kind == SQL_LINE_COMMENT ||
           token.kind == SQL_BLOCK_COMMENT)
        token = sql_token_at(token.end);
    return token;
}

bool sql_token_is_symbol(const struct sql_token *token, char symbol)
{
    return token->kind == SQL_SYMBOL && *token->start == symbol;
}

bool sql_token_is_among(const struct sql_token *token, const char *words)
{
    size_t length = (size_t)(token->end - token->start);
    while (token->kind == SQL_WORD && *words) {
        const char *end = strchrnul(words, ' ');
        if ((size_t)(end - words) == length && !strncasecmp(words, token->start, length))
            return true;
        words = *end ? end + 1 : end;
    }
    return false;
}
