#include "common/script/passwords.h"

#include "common/base/text.h"
#include "common/script/sql_token.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HIDDEN "***"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

enum {
    MOST_NESTED_BODIES = 4 // A DO block may create a function, whose body is quoted again.
};

static bool is_among(const char *start, size_t length, const char *words)
{
    return sql_token_is_among(&(struct sql_token){SQL_WORD, start, start + length, false}, words);
}

bool sql_name_suggests_password(const char *name, size_t length)
{
    for (const char *end = name + length, *word = name, *at = name; at <= end; at++) {
        if (end - at >= 5 && is_among(at, 5, "passw"))
            return true;
        if (at < end && isalpha((unsigned char)*at))
            continue;
        if (is_among(word, (size_t)(at - word), "pass pwd pw passphrase passcode secret"))
            return true;
        word = at + 1;
    }
    return false;
}

bool sql_function_takes_password(const char *name, size_t length)
{
    return sql_name_suggests_password(name, length) ||
           is_among(name, length,
                    "crypt encrypt decrypt encrypt_iv decrypt_iv hmac pgp_sym_encrypt "
                    "pgp_sym_decrypt pgp_sym_encrypt_bytea pgp_sym_decrypt_bytea pgp_pub_decrypt "
                    "pgp_pub_decrypt_bytea login authenticate");
}

// What the tokens so far say about the next quoted text.
struct string_context {
    // The text follows a name that suggests a password, as in PASSWORD 'x' or pwd = 'x'.
    bool follows_name;
    bool is_code; // The text follows DO, AS or EXECUTE, and so is probably code.
    size_t depth; // how many parentheses are open
    // The value of `depth` inside the arguments of a function that takes names and values in pairs,
    // such as set_config(). It is 0 outside one.
    size_t pairs_depth;
    // The previous token is a quoted text that names a password, such as the first argument in
    // set_config('app.password', ...).
    bool follows_key;
    // The value of `depth` inside the arguments of a function that takes a password, or 0 outside
    // one.
    size_t call_depth;
    bool is_in_hash; // The latest opening parenthesis follows a hash function such as md5.
    // The next three fields follow an INSERT, where a value's position in its row tells its column.
    enum {
        OUTSIDE_INSERT,
        IN_COLUMNS,
        IN_ROWS
    } part;
    unsigned place;            // the current item's position in the outermost parentheses, from 0
    uint64_t password_columns; // bit n is set if column n's name suggests a password
};

static uint64_t bit_of_place(const struct string_context *context)
{
    bool is_direct = context->depth == 1 || (context->depth == 2 && context->is_in_hash);
    return is_direct && context->place < 64 ? UINT64_C(1) << context->place : 0;
}

static void follow_insert(struct string_context *context, const struct sql_token *token)
{
    if (sql_token_is_among(token, "insert")) {
        context->part = IN_COLUMNS;
        context->password_columns = 0;
    } else if (context->part == IN_COLUMNS && sql_token_is_among(token, "values")) {
        context->part = IN_ROWS;
    } else if (context->part == IN_COLUMNS && context->follows_name) {
        context->password_columns |= bit_of_place(context);
    } else if (sql_token_is_symbol(token, ';')) {
        context->part = OUTSIDE_INSERT;
    }
    if (context->depth == 0)
        context->place = 0;
    context->place += context->depth == 1 && sql_token_is_symbol(token, ',');
}

// Whether a quoted text is the name of a setting or a JSON key that holds a password. The word
// "pass" is not enough here, because it is a common value.
static bool names_password(const struct sql_token *token)
{
    if (token->kind != SQL_STRING || token->is_unclosed || *token->start != '\'')
        return false;
    const char *name = token->start + 1;
    size_t length = (size_t)(token->end - name) - 1;
    return strspn(name, NAME_CHARACTERS) == length && !is_among(name, length, "pass") &&
           sql_name_suggests_password(name, length);
}

static void follow_token(struct string_context *context, const struct sql_token *previous,
                         const struct sql_token *token)
{
    if (sql_token_is_symbol(token, '(')) {
        context->depth++;
        context->is_in_hash = sql_token_is_among(previous, SQL_HASH_FUNCTIONS);
        if (sql_token_is_among(previous, "set_config json_build_object jsonb_build_object"))
            context->pairs_depth = context->depth;
        if (context->call_depth == 0 && previous->kind == SQL_WORD &&
            (sql_function_takes_password(previous->start,
                                         (size_t)(previous->end - previous->start)) ||
             (context->follows_name && sql_token_is_among(previous, "in"))))
            context->call_depth = context->depth;
    } else if (sql_token_is_symbol(token, ')') && context->depth > 0) {
        context->call_depth = context->call_depth == context->depth ? 0 : context->call_depth;
        context->pairs_depth = context->pairs_depth == context->depth ? 0 : context->pairs_depth;
        context->depth--;
    }
    // Some tokens may stand between a password's name and its quoted value, as in SET app.secret TO
    // 'x' or pwd = md5('x'). They leave `follows_name` as it is.
    bool is_comma = sql_token_is_symbol(token, ',');
    bool is_not_equal = sql_token_is_symbol(token, '>') && sql_token_is_symbol(previous, '<');
    bool stands_between =
        token->kind == SQL_STRING || is_not_equal ||
        (token->kind == SQL_SYMBOL && strchr("=:(&<!", *token->start)) ||
        sql_token_is_among(token, "to u n not in like ilike text varchar " SQL_HASH_FUNCTIONS);
    bool is_key = names_password(token) && !context->follows_name;
    if (is_key || (is_comma && context->follows_key))
        context->follows_name =
            !is_comma || (context->depth > 0 && context->depth == context->pairs_depth);
    else if (!stands_between)
        context->follows_name =
            (token->kind == SQL_WORD || token->kind == SQL_QUOTED_NAME) &&
            sql_name_suggests_password(token->start, (size_t)(token->end - token->start));
    context->follows_key = is_key;
    context->is_code = sql_token_is_among(token, "do as execute plpgsql");
    follow_insert(context, token);
}

static bool expects_password(const struct string_context *context)
{
    return context->follows_name ||
           (context->call_depth > 0 && context->call_depth == context->depth) ||
           (context->part == IN_ROWS && (context->password_columns & bit_of_place(context)));
}

// Booleans, dates and the names of algorithms often stand where a password might, as in
// SET password_encryption = 'md5'. Hiding them would make different scripts look the same.
static bool is_ordinary_value(const char *text)
{
    size_t length = strlen(text);
    bool is_date = length >= 10 && strspn(text, "0123456789") == 4 && text[4] == '-' &&
                   text[7] == '-' && strspn(text, "0123456789-:+. TZ") == length;
    bool is_option = !strncmp(text, "cipher-algo=", strlen("cipher-algo=")) ||
                     !strncmp(text, "compress-algo=", strlen("compress-algo="));
    return is_date || is_option ||
           is_among(text, length,
                    "true false t f on off md5 sha1 sha224 sha256 sha384 sha512 scram-sha-256 aes "
                    "aes-cbc aes-ecb bf bf-cbc bf-ecb");
}

static void add_sql(struct text *out, const char *sql, unsigned nesting);

// Returns a copy of the content of a quoted text or a comment with its passwords hidden, or NULL if
// it has none. The content may be a connection string, a URI or more SQL. The caller frees the
// copy.
static char *hide_within(const char *content, bool is_code, unsigned nesting)
{
    struct text hidden = {0};
    if (nesting < MOST_NESTED_BODIES)
        add_sql(&hidden, content, nesting + 1);
    else
        text_add(&hidden, "%s", content);
    if (!is_code || nesting == MOST_NESTED_BODIES)
        text_hide_passwords(hidden.bytes);
    if (strcmp(hidden.bytes, content) != 0)
        return hidden.bytes;
    free(hidden.bytes);
    return NULL;
}

static void add_string(struct text *out, const struct sql_token *token,
                       const struct string_context *context, unsigned nesting)
{
    const char *quote = token->start + (*token->start != '\'' && *token->start != '$');
    bool has_dollars = *quote == '$', has_escapes = quote > token->start;
    size_t quote_length = has_dollars ? strcspn(quote + 1, "$") + 2 : 1;
    const char *start = quote + quote_length,
               *end = token->end - (token->is_unclosed ? 0 : quote_length);
    struct text content = {0};
    text_add_bytes(&content, "", 0);
    for (const char *at = start; at < end; at++) {
        at += !has_dollars && at + 1 < end && (*at == '\'' || (has_escapes && *at == '\\')) &&
              (at[1] == '\'' || at[1] == '\\');
        text_add_bytes(&content, at, 1);
    }
    // A quoted variable such as ':name' is not hidden, because the password is the variable's value
    // and not this text.
    struct sql_token first = sql_token_at(content.bytes);
    bool is_password = expects_password(context) && content.length > 0 && !token->is_unclosed &&
                       !(first.kind == SQL_VARIABLE && !*first.end) &&
                       !is_ordinary_value(content.bytes);
    char *hidden =
        is_password ? text_format(HIDDEN) : hide_within(content.bytes, context->is_code, nesting);
    text_add_bytes(out, token->start, (size_t)((hidden ? start : end) - token->start));
    for (const char *at = hidden; at && *at; at++) {
        text_add_bytes(out, at, !has_dollars && (*at == '\'' || (has_escapes && *at == '\\')));
        text_add_bytes(out, at, 1);
    }
    text_add_bytes(out, end, (size_t)(token->end - end));
    free(hidden);
    free(content.bytes);
}

static void add_comment(struct text *out, const struct sql_token *token, unsigned nesting)
{
    size_t closing = token->kind == SQL_BLOCK_COMMENT && !token->is_unclosed ? 2 : 0;
    char *content =
        text_format("%.*s", (int)(token->end - closing - token->start) - 2, token->start + 2);
    char *hidden = hide_within(content, false, nesting);
    text_add(out, "%.2s%s%s", token->start, hidden ? hidden : content, closing ? "*/" : "");
    free(hidden);
    free(content);
}

static void add_sql(struct text *out, const char *sql, unsigned nesting)
{
    struct string_context context = {0};
    struct sql_token previous = {0};
    text_add_bytes(out, "", 0);
    for (struct sql_token token; *sql; sql = token.end) {
        token = sql_token_at(sql);
        if (token.kind == SQL_LINE_COMMENT || token.kind == SQL_BLOCK_COMMENT) {
            add_comment(out, &token, nesting);
            continue;
        }
        if (token.kind == SQL_STRING)
            add_string(out, &token, &context, nesting);
        else if (nesting > 0 && token.kind == SQL_QUOTED_NAME && !token.is_unclosed &&
                 context.follows_name && sql_token_is_symbol(&previous, ':'))
            text_add(out, "\"" HIDDEN "\""); // a value in JSON, as in {"password": "x"}
        else
            text_add_bytes(out, token.start, (size_t)(token.end - token.start));
        if (token.kind != SQL_SPACE) {
            follow_token(&context, &previous, &token);
            previous = token;
        }
    }
}

char *script_hide_passwords(const char *text)
{
    struct text hidden = {0};
    add_sql(&hidden, text, 0);
    return hidden.bytes;
}

char *sql_without_passwords(const char *sql, struct arena *arena)
{
    char *hidden = script_hide_passwords(sql), *kept = arena_text(arena, hidden);
    free(hidden);
    return kept;
}

char *script_text_without_passwords(const Pb__Script *script)
{
    char *text = text_format("%.*s", (int)script->text.len,
                             script->text.len ? (char *)script->text.data : "");
    char *hidden = script_hide_passwords(text);
    free(text);
    return hidden;
}

// Replaces every *** with other letters, and hides the passwords again. Only the asterisks that
// stood in a password's place come back.
bool sql_lacks_password(const char *sql)
{
    char *filled = text_format("%s", sql);
    for (char *at = filled; (at = strstr(at, HIDDEN));)
        memset(at, 'x', strlen(HIDDEN));
    char *hidden = script_hide_passwords(filled), *as_given = script_hide_passwords(sql);
    bool lacks = strcmp(as_given, sql) == 0 && strstr(hidden, HIDDEN);
    free(as_given);
    free(hidden);
    free(filled);
    return lacks;
}
