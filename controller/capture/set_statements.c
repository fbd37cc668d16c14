#include "controller/capture/set_statements.h"

#include "common/script/data_rows.h"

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
    analyser->statement.setting_count = !is_local;
    analyser->statement.setting_names = arena_new(analyser->arena, 1, sizeof(char *));
    *analyser->statement.setting_names = arena_text(analyser->arena, name);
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
    const char *function = node_last_name(json_object_get(call, "funcname"));
    return json_array_size(arguments) == 3 && !strcmp(function, "set_config") ? arguments : NULL;
}

// Returns NULL unless that argument is a string literal.
static const char *string_argument(const json_t *arguments, size_t index)
{
    const json_t *string =
        json_object_get(json_object_get(json_array_get(arguments, index), "A_Const"), "sval");
    return string ? node_text(string, "sval") : NULL;
}

void set_statements_analyse_select(struct analyser *analyser, const json_t *node)
{
    const json_t *columns = json_object_get(node, "targetList");
    size_t count = json_array_size(columns);
    bool may_last = false;
    for (size_t i = 0; i < count; i++) {
        const json_t *arguments = arguments_of_set_config(analyser, json_array_get(columns, i));
        if (!arguments)
            return;
        may_last |=
            kind_of_value(analyser, json_array_get(arguments, 2)) != PG_QUERY__TOKEN__TRUE_P;
    }
    // Every SELECT has the fields "limitOption" and "op" beside its columns. Any other is a clause.
    if (!may_last || json_object_size(node) > 3)
        return;
    analyser->statement.setting_count = count;
    analyser->statement.setting_names = arena_new(analyser->arena, count, sizeof(char *));
    // A name stays in the wording, as that of a SET does, so it is hidden from the search for
    // slots.
    for (size_t i = 0; i < count; i++) {
        json_t *arguments = arguments_of_set_config(analyser, json_array_get(columns, i));
        const char *name = string_argument(arguments, 0);
        if (!name || !is_plain_name(name) || set_statements_names_password(name))
            continue;
        analyser->statement.setting_names[i] = arena_text(analyser->arena, name);
        json_array_remove(arguments, 0);
    }
}

bool set_statements_names_password(const char *value)
{
    // Those characters mark other text that has dots: a sentence, an address, a path or JSON.
    return strchr(value, '.') && !strpbrk(value, " @/\"") && word_suggests_password(value);
}

// The arguments with which one call of set_config() ran.
struct setting_call {
    const char *name;
    const char *value; // a null pointer for SQL's NULL
    bool is_local;
};

// The values of a statement that have not been read yet.
struct unread_values {
    const char *next;
    size_t count;
};

// Returns NULL for SQL's NULL, and after the last value.
static const char *read_value(struct unread_values *values)
{
    size_t length;
    if (values->count == 0)
        return NULL;
    values->count--;
    return data_rows_next_value(&values->next, &length);
}

// Reads the calls in their order. The call that a SET became has no slot for its third argument.
static struct setting_call read_call(const struct statement *statement, size_t index,
                                     struct unread_values *values)
{
    const char *name = statement->setting_names[index];
    name = name ? name : read_value(values);
    const char *value = read_value(values), *is_local = read_value(values);
    return (struct setting_call){name ? name : "", value,
                                 is_local &&
                                     word_is_among(is_local, "t tr tru true y ye yes on 1")};
}

char *set_statements_lasting_names(const struct statement *statement, const char *values)
{
    struct unread_values unread = {values, statement->slot_count};
    struct text names = {0};
    for (size_t i = 0; i < statement->setting_count; i++) {
        struct setting_call call = read_call(statement, i, &unread);
        if (!call.is_local)
            text_add(&names, "%s\n", call.name);
    }
    return names.bytes;
}

char *set_statements_built_in_changes(const struct statement *statement, const char *values)
{
    struct unread_values unread = {values, statement->slot_count};
    struct text changes = {0};
    text_add_bytes(&changes, "", 0);
    for (size_t i = 0; i < statement->setting_count; i++) {
        struct setting_call call = read_call(statement, i, &unread);
        if (word_is_among(call.name, IGNORED_SETTINGS))
            continue;
        if (call.is_local || !*call.name || !is_plain_name(call.name) || strchr(call.name, '.') ||
            (call.value && strchr(call.value, '\n'))) {
            free(changes.bytes);
            return NULL;
        }
        bool is_empty_path = call.value && !*call.value && word_is_among(call.name, "search_path");
        text_add(&changes, "%s=%s\n", call.name,
                 is_empty_path ? "\"\""
                 : call.value  ? call.value
                               : "");
    }
    return changes.bytes;
}
