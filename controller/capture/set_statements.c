#include "controller/capture/set_statements.h"

#include <stdlib.h>
#include <string.h>

#define IGNORED_SETTINGS "application_name client_encoding session_authorization"

static bool is_plain_name(const char *name)
{
    return !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_." DIGITS)];
}

static void add_setting_value(struct analyser *analyser, const json_t *argument, bool is_in_list,
                              struct text *line)
{
    const json_t *constant = json_object_get(argument, "A_Const"),
                 *string = json_object_get(constant, "sval");
    const char *value = node_text(string, "sval");
    size_t at = analyser_token_of(analyser, constant);
    enum value_type type;
    size_t length = at < analyser->count
                        ? statement_scan_number(analyser->text + analyser->tokens[at]->start, &type)
                        : 0;
    if (!constant || strchr(value, '\n') || (is_in_list && strchr(value, '"')))
        analyser->statement.kind = STATEMENT_IGNORED;
    else if (length > 0)
        text_add_bytes(line, analyser->text + analyser->tokens[at]->start, length);
    else if (!string)
        text_add(
            line, "%d",
            (int)json_integer_value(json_object_get(json_object_get(constant, "ival"), "ival")));
    else
        text_add(line,
                 is_in_list &&
                         (!*value || value[strspn(value, "abcdefghijklmnopqrstuvwxyz_" DIGITS)])
                     ? "\"%s\""
                     : "%s",
                 value);
}

// A custom setting, such as app.user_id, often has another value in each transaction. So its SET
// becomes a call of set_config(), whose value comes from the data file.
static void analyse_own_setting(struct analyser *analyser, const json_t *node, const char *name)
{
    const json_t *arguments = json_object_get(node, "args");
    analyser_drop_tokens(analyser, 0, analyser->count - 1);
    struct edit *edit =
        json_array_size(arguments) == 1
            ? analyser_take_literal(analyser, json_array_get(arguments, 0), TYPED_BY_PLACE)
            : NULL;
    bool is_local = json_is_true(json_object_get(node, "is_local"));
    // No arguments means RESET, which set_config() does when given NULL.
    if (edit || !arguments)
        (edit ? edit : analyser->edits)->replacement =
            arena_format(analyser->arena, "SELECT set_config('%s', %s, %s)", name,
                         edit ? SLOT_MARK "::text" : "NULL", is_local ? "true" : "false");
    else
        analyser->statement.kind = STATEMENT_IGNORED;
    analyser->statement.custom_settings = !is_local;
    analyser->statement.first_setting = arena_text(analyser->arena, name);
}

void set_statements_analyse(struct analyser *analyser, const json_t *node)
{
    const char *name = node_text(node, "name"), *kind = node_text(node, "kind");
    const json_t *arguments = json_object_get(node, "args");
    bool is_multiple = strcmp(kind, "VAR_SET_MULTI") == 0;
    if (strcmp(name, "TRANSACTION SNAPSHOT") == 0 || (!is_multiple && !is_plain_name(name))) {
        analyser_omit(analyser, OMITTED_OTHER);
    } else if (strchr(name, '.')) {
        analyse_own_setting(analyser, node, name);
    } else if (word_is_among(name, IGNORED_SETTINGS)) {
        analyser->statement.kind = STATEMENT_IGNORED;
    } else if (!json_is_true(json_object_get(node, "is_local")) &&
               strcmp(name, "TRANSACTION") != 0) {
        struct text lines = {0};
        analyser->statement.kind = STATEMENT_SETTING;
        text_add(&lines, "%s%s", is_multiple ? "" : name, is_multiple ? "" : "=");
        for (size_t i = 0; i < json_array_size(arguments); i++) {
            const json_t *argument = json_array_get(arguments, i),
                         *option = json_object_get(argument, "DefElem");
            if (option)
                text_add(&lines, "%sdefault_%s=", i ? "\n" : "", node_text(option, "defname"));
            else
                text_add(&lines, "%s", i ? ", " : "");
            add_setting_value(analyser, option ? json_object_get(option, "arg") : argument,
                              strcmp(name, "search_path") == 0, &lines);
        }
        analyser->statement.wording = arena_format(analyser->arena, "%s\n", lines.bytes);
        free(lines.bytes);
    }
}

// Returns the kind of the last token of a literal or a parameter, with or without a cast. Returns 0
// for any other expression.
static int kind_of_value(const struct analyser *analyser, const json_t *argument)
{
    const json_t *cast = json_object_get(argument, "TypeCast");
    size_t first, last;
    return analyser_find_literal(analyser, cast ? json_object_get(cast, "arg") : argument, &first,
                                 &last)
               ? analyser_token_kind(analyser, last)
               : 0;
}

// Returns NULL unless the column is a call of set_config() whose arguments are all plain values.
static json_t *arguments_of_set_config(const struct analyser *analyser, const json_t *column)
{
    const json_t *call =
        json_object_get(json_object_get(json_object_get(column, "ResTarget"), "val"), "FuncCall");
    json_t *arguments = json_object_get(call, "args");
    for (size_t i = 0; i < 3; i++)
        if (!kind_of_value(analyser, json_array_get(arguments, i)))
            return NULL;
    return strcmp(node_last_name(json_object_get(call, "funcname")), "set_config") == 0 ? arguments
                                                                                        : NULL;
}

// Returns NULL unless that argument is a string literal.
static const char *string_argument(const json_t *arguments, size_t index)
{
    const json_t *string =
        json_object_get(json_object_get(json_array_get(arguments, index), "A_Const"), "sval");
    return string ? node_text(string, "sval") : NULL;
}

// One of the server's own settings is treated like its SET, provided that the text gives the value.
static bool analyse_built_in_call(struct analyser *analyser, const json_t *arguments)
{
    const char *name = string_argument(arguments, 0), *value = string_argument(arguments, 1);
    if (!name || !*name || !is_plain_name(name) || strchr(name, '.'))
        return false;
    if (word_is_among(name, IGNORED_SETTINGS)) {
        analyser->statement.kind = STATEMENT_IGNORED;
    } else if (value && !strchr(value, '\n') &&
               kind_of_value(analyser, json_array_get(arguments, 2)) == PG_QUERY__TOKEN__FALSE_P) {
        analyser->statement.kind = STATEMENT_SETTING;
        analyser->statement.wording =
            arena_format(analyser->arena, "%s=%s\n", name,
                         !*value && word_is_among(name, "search_path") ? "\"\"" : value);
    }
    return analyser->statement.kind != STATEMENT_WORK;
}

bool set_statements_analyse_select(struct analyser *analyser, const json_t *node)
{
    const json_t *columns = json_object_get(node, "targetList");
    size_t count = json_array_size(columns);
    bool lasts = false;
    for (size_t i = 0; i < count; i++) {
        const json_t *arguments = arguments_of_set_config(analyser, json_array_get(columns, i));
        if (!arguments)
            return false;
        lasts |= kind_of_value(analyser, json_array_get(arguments, 2)) != PG_QUERY__TOKEN__TRUE_P;
    }
    if (!lasts || json_object_get(node, "fromClause") || json_object_get(node, "whereClause") ||
        json_object_get(node, "withClause"))
        return false;
    if (count == 1 && analyse_built_in_call(
                          analyser, arguments_of_set_config(analyser, json_array_get(columns, 0))))
        return true;
    analyser->statement.custom_settings = count;
    // A name stays in the wording, as that of a SET does, so it is hidden from the search for
    // slots.
    for (size_t i = 0; i < count; i++) {
        json_t *arguments = arguments_of_set_config(analyser, json_array_get(columns, i));
        const char *name = string_argument(arguments, 0);
        analyser->password_words += name && word_suggests_password(name);
        if (!name || !is_plain_name(name))
            continue;
        if (i == 0)
            analyser->statement.first_setting = arena_text(analyser->arena, name);
        json_array_remove(arguments, 0);
    }
    return false;
}
