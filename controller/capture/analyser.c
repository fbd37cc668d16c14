#include "controller/capture/analyser.h"

#include "common/script/names.h"
#include "common/script/passwords.h"
#include "common/script/sql_token.h"

#include <stdlib.h>
#include <string.h>

size_t statement_scan_number(const char *text, enum value_type *type)
{
    const char *at = text + (*text == '-');
    size_t digits = strspn(at, DIGITS), whole_digits = digits;
    *type = digits < 10 || (digits == 10 && strncmp(at, "2147483647", 10) <= 0) ? TYPE_INT4
            : digits < 19 || (digits == 19 && strncmp(at, "9223372036854775807", 19) <= 0)
                ? TYPE_INT8
                : TYPE_NUMERIC;
    const char *end = at + digits;
    if (*end == '.') {
        digits += strspn(end + 1, DIGITS);
        end = at + digits + 1;
    }
    if (digits > 0 && (*end == 'e' || *end == 'E')) {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        end = strspn(exponent, DIGITS) ? exponent + strspn(exponent, DIGITS) : end;
    }
    *type = end == at + whole_digits ? *type : TYPE_NUMERIC;
    return digits > 0 ? (size_t)(end - text) : 0;
}

const char *node_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool word_is_among(const char *word, const char *words)
{
    return sql_token_is_among(&(struct sql_token){SQL_WORD, word, word + strlen(word), false},
                              words);
}

const char *node_last_name(const json_t *names)
{
    return node_text(json_object_get(json_array_get(names, json_array_size(names) - 1), "String"),
                     "sval");
}

const char *analyser_token_text(const struct analyser *analyser, size_t index)
{
    const PgQuery__ScanToken *token = analyser->tokens[index];
    return arena_format(analyser->arena, "%.*s", token->end - token->start,
                        analyser->text + token->start);
}

int analyser_token_kind(const struct analyser *analyser, size_t index)
{
    return index < analyser->count ? (int)analyser->tokens[index]->token : 0;
}

size_t analyser_token_of(const struct analyser *analyser, const json_t *node)
{
    json_int_t location = json_integer_value(json_object_get(node, "location"));
    size_t low = 0, high = analyser->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        *(analyser->tokens[middle]->start < location ? &low : &high) =
            middle + (analyser->tokens[middle]->start < location);
    }
    return low < analyser->count && analyser->tokens[low]->start == location ? low
                                                                             : analyser->count;
}

static bool is_number(int kind)
{
    return kind == PG_QUERY__TOKEN__ICONST || kind == PG_QUERY__TOKEN__FCONST;
}

bool analyser_find_literal(const struct analyser *analyser, const json_t *wrapped, size_t *first,
                           size_t *last)
{
    const json_t *node = json_object_get(wrapped, "A_Const");
    node = node ? node : json_object_get(wrapped, "ParamRef");
    *first = *last = node ? analyser_token_of(analyser, node) : analyser->count;
    while (analyser_token_kind(analyser, *last) == '-' ||
           analyser_token_kind(analyser, *last) == '(')
        ++*last;
    int kind = analyser_token_kind(analyser, *last);
    if (*last > *first && (*last != *first + 1 || !is_number(kind) ||
                           analyser->tokens[*first]->end != analyser->tokens[*last]->start))
        *first = *last;
    return is_number(kind) || kind == PG_QUERY__TOKEN__SCONST || kind == PG_QUERY__TOKEN__PARAM ||
           kind == PG_QUERY__TOKEN__NULL_P || kind == PG_QUERY__TOKEN__TRUE_P ||
           kind == PG_QUERY__TOKEN__FALSE_P;
}

void analyser_drop_tokens(struct analyser *analyser, size_t first, size_t last)
{
    for (size_t i = first; i <= last; i++)
        analyser->edits[i].replacement = "";
}

struct edit *analyser_take_literal(struct analyser *analyser, const json_t *wrapped,
                                   enum slot_typing typing)
{
    size_t first, last;
    if (!analyser_find_literal(analyser, wrapped, &first, &last))
        return NULL;
    struct edit *edit = &analyser->edits[first];
    if (edit->has_literal) // The parser repeats some nodes in its tree.
        return edit;
    struct literal literal = {(size_t)analyser->tokens[first]->start,
                              (size_t)analyser->tokens[last]->end, .type = TYPE_UNKNOWN};
    const char *start = analyser->text + literal.start;
    int kind = analyser_token_kind(analyser, last);
    if (kind == PG_QUERY__TOKEN__PARAM)
        literal.parameter = 1 + (strtoul(start + 1, NULL, 10) - 1) % UINT16_MAX;
    else if (kind == PG_QUERY__TOKEN__SCONST)
        literal.value = arena_text(
            analyser->arena,
            node_text(json_object_get(json_object_get(wrapped, "A_Const"), "sval"), "sval"));
    else if (kind != PG_QUERY__TOKEN__NULL_P)
        literal.value =
            arena_format(analyser->arena, "%.*s", (int)(literal.end - literal.start), start);
    if (is_number(kind))
        statement_scan_number(literal.value, &literal.type);
    else if (kind == PG_QUERY__TOKEN__TRUE_P || kind == PG_QUERY__TOKEN__FALSE_P)
        literal.type = TYPE_BOOL;
    analyser_drop_tokens(analyser, first, last);
    *edit = (struct edit){SLOT_MARK,
                          true,
                          true,
                          literal,
                          {.typing = typing, .keeps_integers = analyser->keeps_integers},
                          NULL};
    analyser->literal_count++;
    return edit;
}

void analyser_omit(struct analyser *analyser, enum omission omission)
{
    if (analyser->statement.omission == KEPT)
        analyser->statement.omission = omission;
}

bool token_is_safe_in_script(const char *token)
{
    for (const char *colon = token; (colon = strchr(colon, ':')); colon++)
        if (script_name_length(colon + 1))
            return false;
    return !strpbrk(token, SLOT_MARK "\r\n\\");
}

bool word_suggests_password(const char *name)
{
    return sql_name_suggests_password(name, strlen(name));
}
