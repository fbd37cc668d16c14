#include "controller/capture/set_statements.h"

#include <stdlib.h>
#include <string.h>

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
                 is_in_list && value[strspn(value, "abcdefghijklmnopqrstuvwxyz_" DIGITS)] ? "\"%s\""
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
    analyser->statement.sets_custom = !is_local;
}

void set_statements_analyse(struct analyser *analyser, const json_t *node)
{
    const char *name = node_text(node, "name"), *kind = node_text(node, "kind");
    const json_t *arguments = json_object_get(node, "args");
    bool is_multiple = strcmp(kind, "VAR_SET_MULTI") == 0;
    if (strcmp(name, "TRANSACTION SNAPSHOT") == 0 ||
        (!is_multiple &&
         name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_." DIGITS)])) {
        analyser_omit(analyser, OMITTED_OTHER);
    } else if (strchr(name, '.')) {
        analyse_own_setting(analyser, node, name);
    } else if (word_is_among(name, "application_name client_encoding session_authorization")) {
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
