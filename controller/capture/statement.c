#include "controller/capture/statement.h"

#include "common/script/names.h"
#include "common/script/passwords.h"
#include "common/script/sql_token.h"

#include <jansson.h>
#include <pg_query.h>
#include <pg_query/pg_query.pb-c.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
// These take arguments of any type, so the server cannot infer a parameter's type from them.
#define TYPELESS_FUNCTIONS                                                                 \
    "concat concat_ws format count json_build_object jsonb_build_object json_build_array " \
    "jsonb_build_array json_object_agg jsonb_object_agg"
#define MAINTENANCE_FUNCTIONS                                                                \
    "pg_terminate_backend pg_cancel_backend pg_reload_conf pg_promote pg_switch_wal "        \
    "pg_rotate_logfile pg_stat_reset pg_stat_reset_shared pg_stat_statements_reset "         \
    "pg_backup_start pg_backup_stop pg_start_backup pg_stop_backup pg_create_restore_point " \
    "pg_drop_replication_slot pg_create_physical_replication_slot "                          \
    "pg_create_logical_replication_slot"
// These locks outlast a transaction. Another client might draw the script that releases them.
#define SESSION_LOCK_FUNCTIONS                                                          \
    "pg_advisory_lock pg_try_advisory_lock pg_advisory_unlock pg_advisory_lock_shared " \
    "pg_advisory_unlock_shared"

enum {
    // A longer statement is not parsed, because the parser's recursion can be as deep as an
    // expression is long.
    MOST_TOKENS = 40000
};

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

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool is_among(const char *word, const char *words)
{
    return sql_token_is_among(&(struct sql_token){SQL_WORD, word, word + strlen(word), false},
                              words);
}

static const char *last_name(const json_t *names)
{
    return text_at(json_object_get(json_array_get(names, json_array_size(names) - 1), "String"),
                   "sval");
}

static const char *token_text(const struct analyser *analyser, size_t index)
{
    const PgQuery__ScanToken *token = analyser->tokens[index];
    return arena_format(analyser->arena, "%.*s", token->end - token->start,
                        analyser->text + token->start);
}

static int token_kind(const struct analyser *analyser, size_t index)
{
    return index < analyser->count ? (int)analyser->tokens[index]->token : 0;
}

// Returns the index of the token at which a parse tree's node begins, or `analyser->count` if there
// is none.
static size_t token_of(const struct analyser *analyser, const json_t *node)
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

// Finds the first and last token of a constant or a parameter. False for any other node, and for a
// constant that the grammar made of a keyword.
static bool find_literal(const struct analyser *analyser, const json_t *wrapped, size_t *first,
                         size_t *last)
{
    const json_t *node = json_object_get(wrapped, "A_Const");
    node = node ? node : json_object_get(wrapped, "ParamRef");
    *first = *last = node ? token_of(analyser, node) : analyser->count;
    while (token_kind(analyser, *last) == '-' || token_kind(analyser, *last) == '(')
        ++*last;
    int kind = token_kind(analyser, *last);
    if (*last > *first && (*last != *first + 1 || !is_number(kind) ||
                           analyser->tokens[*first]->end != analyser->tokens[*last]->start))
        *first = *last;
    return is_number(kind) || kind == PG_QUERY__TOKEN__SCONST || kind == PG_QUERY__TOKEN__PARAM ||
           kind == PG_QUERY__TOKEN__NULL_P || kind == PG_QUERY__TOKEN__TRUE_P ||
           kind == PG_QUERY__TOKEN__FALSE_P;
}

static void drop_tokens(struct analyser *analyser, size_t first, size_t last)
{
    for (size_t i = first; i <= last; i++)
        analyser->edits[i].replacement = "";
}

// Turns a constant or a parameter into a slot, and returns the edit of its first token. Returns
// NULL for any other node.
static struct edit *take_literal(struct analyser *analyser, const json_t *wrapped,
                                 enum slot_typing typing)
{
    size_t first, last;
    if (!find_literal(analyser, wrapped, &first, &last))
        return NULL;
    struct edit *edit = &analyser->edits[first];
    if (edit->has_literal) // The parser repeats some nodes in its tree.
        return edit;
    struct literal literal = {(size_t)analyser->tokens[first]->start,
                              (size_t)analyser->tokens[last]->end, .type = TYPE_UNKNOWN};
    const char *start = analyser->text + literal.start;
    int kind = token_kind(analyser, last);
    if (kind == PG_QUERY__TOKEN__PARAM)
        literal.parameter = 1 + (strtoul(start + 1, NULL, 10) - 1) % UINT16_MAX;
    else if (kind == PG_QUERY__TOKEN__SCONST)
        literal.value = arena_text(
            analyser->arena,
            text_at(json_object_get(json_object_get(wrapped, "A_Const"), "sval"), "sval"));
    else if (kind != PG_QUERY__TOKEN__NULL_P)
        literal.value =
            arena_format(analyser->arena, "%.*s", (int)(literal.end - literal.start), start);
    if (is_number(kind))
        statement_scan_number(literal.value, &literal.type);
    else if (kind == PG_QUERY__TOKEN__TRUE_P || kind == PG_QUERY__TOKEN__FALSE_P)
        literal.type = TYPE_BOOL;
    drop_tokens(analyser, first, last);
    *edit = (struct edit){SLOT_MARK,
                          true,
                          true,
                          literal,
                          {.typing = typing, .keeps_integers = analyser->keeps_integers},
                          NULL};
    analyser->literal_count++;
    return edit;
}

// An item of a list that is a literal, perhaps followed by a cast. `cast` and `end` are indexes of
// tokens.
struct list_item {
    const json_t *literal;
    size_t cast; // the token after the literal, which is "::" if it has a cast
    size_t end;  // the comma or the bracket after the item
};

static bool find_list_item(const struct analyser *analyser, const json_t *node, size_t start,
                           struct list_item *item)
{
    const json_t *cast = json_object_get(node, "TypeCast");
    size_t first, last;
    item->literal = cast ? json_object_get(cast, "arg") : node;
    if (!find_literal(analyser, item->literal, &first, &last) || first != start)
        return false;
    item->cast = item->end = last + 1;
    const json_t *type = json_object_get(cast, "typeName");
    // Two kinds of item cannot become an array's elements: arrays, whose lengths may differ, and
    // boxes, since an array of those is not separated by commas.
    if (json_object_get(type, "arrayBounds") ||
        is_among(last_name(json_object_get(type, "names")), "box"))
        return false;
    for (size_t depth = 0; cast && item->end < analyser->count; item->end++) {
        int kind = token_kind(analyser, item->end);
        if (depth == 0 && (kind == ',' || kind == ')' || kind == ']'))
            break;
        depth = depth + (kind == '(') - (kind == ')');
    }
    return !cast || token_kind(analyser, item->cast) == PG_QUERY__TOKEN__TYPECAST;
}

static bool have_same_cast(const struct analyser *analyser, struct list_item a, struct list_item b)
{
    bool are_same = a.end - a.cast == b.end - b.cast;
    for (size_t i = 0; are_same && i < a.end - a.cast; i++)
        are_same = !strcmp(token_text(analyser, a.cast + i), token_text(analyser, b.cast + i));
    return are_same;
}

// Turns a list of literals into one slot for an array. If they all have the same cast, the array
// gets that cast. The list begins after the token at index `opening`, and `closing` is set to the
// token after the list. For any other list it makes no slot, and returns false.
static bool take_list(struct analyser *analyser, const json_t *items, size_t opening,
                      size_t *closing, enum slot_typing typing)
{
    size_t count = json_array_size(items);
    struct list_item *found = arena_new(analyser->arena, count + 1, sizeof *found);
    *closing = opening;
    for (size_t i = 0; i < count; *closing = found[i++].end)
        if (!find_list_item(analyser, json_array_get(items, i), *closing + 1, &found[i]) ||
            !have_same_cast(analyser, found[0], found[i]))
            return false;
    bool has_cast = found->end > found->cast;
    for (size_t i = 0; i < count; i++) {
        struct edit *edit =
            take_literal(analyser, found[i].literal, has_cast ? TYPED_BY_PLACE : typing);
        edit->slot.is_list = true;
        edit->opens_slot = i == 0;
        if (i > 0)
            drop_tokens(analyser, found[i - 1].end, found[i].end - 1);
    }
    if (has_cast)
        analyser->edits[found->end - 1].suffix = "[]";
    return count > 0;
}

static void walk(struct analyser *analyser, json_t *node, enum slot_typing typing);

// IN converts decimals to the type of its left side, such as real, and = ANY of an array does not.
// So a list with a decimal has to stay a list.
static bool has_decimal(const json_t *items)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *constant = json_object_get(json_array_get(items, i), "A_Const");
        if (strpbrk(text_at(json_object_get(constant, "fval"), "fval"), ".eE"))
            return true;
    }
    return false;
}

static void walk_operator(struct analyser *analyser, json_t *node)
{
    json_t *left = json_object_get(node, "lexpr"), *right = json_object_get(node, "rexpr");
    size_t at = token_of(analyser, node), closing;
    bool is_negated = token_kind(analyser, at) == PG_QUERY__TOKEN__NOT;
    // Only +, - and * give the same result for an integer and for a numeric of the same value.
    // Under any other operator, integers must stay integers.
    const char *symbol = last_name(json_object_get(node, "name"));
    bool outer_keeps_integers = analyser->keeps_integers;
    analyser->keeps_integers |= strlen(symbol) != 1 || !strchr("+-*", *symbol);
    const json_t *items = json_object_get(json_object_get(right, "List"), "items");
    if (strcmp(text_at(node, "kind"), "AEXPR_IN") == 0 && !has_decimal(items) &&
        take_list(analyser, items, at + 1 + is_negated, &closing, TYPED_BY_PLACE)) {
        drop_tokens(analyser, at, at + is_negated);
        analyser->edits[at].replacement = is_negated ? " <> ALL" : " = ANY";
        right = NULL;
    }
    bool are_parameters = json_object_get(left, "ParamRef") && json_object_get(right, "ParamRef");
    walk(analyser, left, are_parameters ? TYPED_BY_VALUE : TYPED_BY_PLACE);
    walk(analyser, right, are_parameters ? TYPED_BY_VALUE : TYPED_BY_PLACE);
    analyser->keeps_integers = outer_keeps_integers;
}

static void walk_array(struct analyser *analyser, json_t *node)
{
    json_t *elements = json_object_get(node, "elements");
    size_t at = token_of(analyser, node), closing;
    if (token_kind(analyser, at) == PG_QUERY__TOKEN__ARRAY &&
        take_list(analyser, elements, at + 1, &closing, TYPED_BY_VALUE)) {
        drop_tokens(analyser, at, at + 1);
        drop_tokens(analyser, closing, closing);
    } else {
        walk(analyser, elements, TYPED_BY_VALUE);
    }
}

static void omit(struct analyser *analyser, enum omission omission)
{
    if (analyser->statement.omission == KEPT)
        analyser->statement.omission = omission;
}

// A script would take a colon before a name for a variable, even inside quotes.
static bool is_safe_in_script(const char *token)
{
    for (const char *colon = token; (colon = strchr(colon, ':')); colon++)
        if (script_name_length(colon + 1))
            return false;
    return !strpbrk(token, SLOT_MARK "\r\n\\");
}

// Walks a cast. In the form DATE '2024-03-09', only a literal may follow the type, so that form is
// rewritten as value::DATE.
static void walk_cast(struct analyser *analyser, json_t *node)
{
    json_t *argument = json_object_get(node, "arg"), *type = json_object_get(node, "typeName");
    size_t type_at = token_of(analyser, type), first, last;
    const char *name = last_name(json_object_get(type, "names"));
    bool has_modifiers = json_object_get(type, "typmods");
    if (!find_literal(analyser, argument, &first, &last) || type_at > first) {
        walk(analyser, argument, TYPED_BY_PLACE);
    } else if (!(has_modifiers && strcmp(name, "interval") == 0) &&
               !analyser->edits[first].has_literal) {
        struct text cast = {0};
        // N'abc' and CHAR 'abc' have any length, but a cast to CHAR or BIT has the length 1.
        if (!has_modifiers && is_among(name, "bpchar bit"))
            text_add(&cast, SLOT_MARK "::\"%s\"", name);
        else
            for (size_t i = type_at; i < first; i++)
                text_add(&cast, "%s%s",
                         i > type_at ? " " : SLOT_MARK "::", token_text(analyser, i));
        if (!is_safe_in_script(cast.bytes + strlen(SLOT_MARK "::")))
            omit(analyser, OMITTED_OTHER);
        take_literal(analyser, argument, TYPED_BY_PLACE)->replacement =
            arena_text(analyser->arena, cast.bytes);
        drop_tokens(analyser, type_at, first - 1);
        free(cast.bytes);
    }
}

static void walk_call(struct analyser *analyser, json_t *node)
{
    const char *name = last_name(json_object_get(node, "funcname"));
    analyser->function = analyser->function ? analyser->function : name;
    if (is_among(name, MAINTENANCE_FUNCTIONS " " SESSION_LOCK_FUNCTIONS))
        omit(analyser, is_among(name, SESSION_LOCK_FUNCTIONS) ? OMITTED_OTHER : OMITTED_DDL);
    // dblink's arguments may add up to a password, and a replay would reach the other server.
    if (strncmp(name, "dblink", strlen("dblink")) == 0)
        omit(analyser, OMITTED_PASSWORD);
    analyser->password_words += sql_function_takes_password(name, strlen(name));
    size_t literals_before = analyser->literal_count;
    json_t *arguments = json_object_get(node, "args");
    if (strcmp(name, "extract") == 0 &&
        strcmp(text_at(node, "funcformat"), "COERCE_SQL_SYNTAX") == 0)
        json_array_remove(arguments, 0);
    walk(analyser, arguments,
         is_among(name, TYPELESS_FUNCTIONS)     ? TYPED_AS_TEXT
         : strcmp(name, "generate_series") == 0 ? TYPED_BY_VALUE
                                                : TYPED_BY_PLACE);
    analyser->password_words +=
        is_among(name, SQL_HASH_FUNCTIONS) && analyser->literal_count > literals_before;
    for (void *at = json_object_iter(node); at; at = json_object_iter_next(node, at))
        if (json_object_iter_value(at) != arguments)
            walk(analyser, json_object_iter_value(at), TYPED_BY_PLACE);
}

// In ORDER BY, GROUP BY and DISTINCT ON, a bare number is the position of a column, so it does not
// become a slot. `must_match` says that the server compares these expressions with others in the
// statement, so that values in them need the simple protocol.
static void walk_ordering(struct analyser *analyser, json_t *items, bool must_match)
{
    size_t before = analyser->literal_count;
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i), *sort = json_object_get(item, "SortBy");
        item = sort ? json_object_get(sort, "node") : item;
        if (!json_object_get(item, "A_Const"))
            walk(analyser, item, TYPED_BY_PLACE);
    }
    analyser->statement.needs_literals |= must_match && analyser->literal_count > before;
}

static bool suggests_password(const char *name)
{
    return sql_name_suggests_password(name, strlen(name));
}

// A column that is only selected sends no password to the server, unless it is renamed, since a
// condition may then compare it under the new name.
static void note_selected_columns(struct analyser *analyser, const json_t *targets)
{
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_object_get(json_array_get(targets, i), "ResTarget");
        const json_t *column = json_object_get(json_object_get(target, "val"), "ColumnRef");
        const char *name = last_name(json_object_get(column, "fields")),
                   *alias = text_at(target, "name");
        if (column && (!*alias || suggests_password(alias)))
            analyser->password_words -= (size_t)suggests_password(name) + suggests_password(alias);
    }
}

static void note_change(struct analyser *analyser, const char *verb, const json_t *node)
{
    if (!analyser->statement.writes) {
        analyser->verb = verb;
        analyser->table = text_at(json_object_get(node, "relation"), "relname");
    }
    analyser->statement.writes = true;
    analyser->statement.inserts |= is_among(verb, "insert merge");
}

static void walk_field(struct analyser *analyser, const char *key, json_t *value,
                       const json_t *parent, enum slot_typing typing)
{
    static const char *const changes[][2] = {{"InsertStmt", "insert"},
                                             {"UpdateStmt", "update"},
                                             {"DeleteStmt", "delete"},
                                             {"MergeStmt", "merge"}};
    for (size_t i = 0; i < ARRAY_LENGTH(changes); i++)
        if (strcmp(key, changes[i][0]) == 0)
            note_change(analyser, changes[i][1], value);
    if (!strcmp(key, "intoClause") || !strcmp(key, "CurrentOfExpr"))
        omit(analyser, *key == 'i' ? OMITTED_DDL : OMITTED_CURSOR);
    if (!strcmp(key, "RangeVar") && !analyser->table)
        analyser->table = text_at(value, "relname");
    if (!strcmp(key, "SelectStmt"))
        note_selected_columns(analyser, json_object_get(value, "targetList"));
    size_t before = analyser->literal_count;
    if (!strcmp(key, "A_Expr"))
        walk_operator(analyser, value);
    else if (!strcmp(key, "A_ArrayExpr"))
        walk_array(analyser, value);
    else if (!strcmp(key, "TypeCast"))
        walk_cast(analyser, value);
    else if (!strcmp(key, "FuncCall") || !strcmp(key, "funccall"))
        walk_call(analyser, value);
    else if (!strcmp(key, "sortClause") || !strcmp(key, "groupClause") ||
             !strcmp(key, "distinctClause"))
        walk_ordering(analyser, value,
                      *key != 's' || json_object_get(parent, "distinctClause") ||
                          json_object_get(parent, "groupClause"));
    else if (!strcmp(key, "NullTest"))
        walk(analyser, json_object_get(value, "arg"), TYPED_AS_TEXT);
    else if (strcasecmp(key, "typeName") != 0)
        walk(analyser, value, typing);
    analyser->statement.needs_literals |= !strcmp(key, "infer") && analyser->literal_count > before;
}

static void walk_fields(struct analyser *analyser, json_t *node, enum slot_typing typing)
{
    for (void *at = json_object_iter(node); at; at = json_object_iter_next(node, at))
        walk_field(analyser, json_object_iter_key(at), json_object_iter_value(at), node, typing);
}

// Walks a node of the parse tree, and turns its literals and parameters into slots. `typing`
// applies only if the node itself is such a value, or is a list of them.
static void walk(struct analyser *analyser, json_t *node, enum slot_typing typing)
{
    for (size_t i = 0; i < json_array_size(node); i++)
        walk(analyser, json_array_get(node, i), typing);
    if (json_is_object(node) && !take_literal(analyser, node, typing))
        walk_fields(analyser, node, TYPED_BY_PLACE);
}

static void add_setting_value(struct analyser *analyser, const json_t *argument, bool is_in_list,
                              struct text *line)
{
    const json_t *constant = json_object_get(argument, "A_Const"),
                 *string = json_object_get(constant, "sval");
    const char *value = text_at(string, "sval");
    size_t at = token_of(analyser, constant);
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
    drop_tokens(analyser, 0, analyser->count - 1);
    struct edit *edit = json_array_size(arguments) == 1
                            ? take_literal(analyser, json_array_get(arguments, 0), TYPED_BY_PLACE)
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

static void analyse_setting(struct analyser *analyser, const json_t *node)
{
    const char *name = text_at(node, "name"), *kind = text_at(node, "kind");
    const json_t *arguments = json_object_get(node, "args");
    bool is_multiple = strcmp(kind, "VAR_SET_MULTI") == 0;
    if (strcmp(name, "TRANSACTION SNAPSHOT") == 0 ||
        (!is_multiple &&
         name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_." DIGITS)])) {
        omit(analyser, OMITTED_OTHER);
    } else if (strchr(name, '.')) {
        analyse_own_setting(analyser, node, name);
    } else if (is_among(name, "application_name client_encoding session_authorization")) {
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
                text_add(&lines, "%sdefault_%s=", i ? "\n" : "", text_at(option, "defname"));
            else
                text_add(&lines, "%s", i ? ", " : "");
            add_setting_value(analyser, option ? json_object_get(option, "arg") : argument,
                              strcmp(name, "search_path") == 0, &lines);
        }
        analyser->statement.wording = arena_format(analyser->arena, "%s\n", lines.bytes);
        free(lines.bytes);
    }
}

// Every savepoint is renamed to "point". savepoints.h explains why.
static void analyse_transaction_control(struct analyser *analyser, const json_t *node)
{
    const char *kind = text_at(node, "kind");
    kind += strnlen(kind, strlen("TRANS_STMT_"));
    struct statement *statement = &analyser->statement;
    statement->kind = is_among(kind, "begin start")      ? STATEMENT_BEGIN
                      : is_among(kind, "commit prepare") ? STATEMENT_COMMIT
                      : is_among(kind, "rollback")       ? STATEMENT_ROLLBACK
                      : is_among(kind, "savepoint")      ? STATEMENT_SAVEPOINT
                      : is_among(kind, "release")        ? STATEMENT_RELEASE
                      : is_among(kind, "rollback_to")    ? STATEMENT_ROLLBACK_TO
                                                         : STATEMENT_WORK;
    if (strstr(kind, "PREPARE"))
        omit(analyser, OMITTED_OTHER);
    statement->chains = json_is_true(json_object_get(node, "chain"));
    if (json_object_get(node, "savepoint_name"))
        analyser->edits[analyser->count - 1].replacement = "point";
}

static void analyse_root(struct analyser *analyser, json_t *root)
{
    void *only = json_object_iter(root);
    const char *type = json_object_iter_key(only);
    json_t *node = json_object_iter_value(only);
    if (is_among(type, "selectstmt insertstmt updatestmt deletestmt mergestmt callstmt lockstmt "
                       "variableshowstmt")) {
        walk(analyser, root, TYPED_BY_PLACE);
    } else if (is_among(type, "transactionstmt")) {
        analyse_transaction_control(analyser, node);
    } else if (is_among(type, "variablesetstmt")) {
        analyse_setting(analyser, node);
    } else if (is_among(type, "discardstmt") &&
               strcmp(text_at(node, "target"), "DISCARD_ALL") == 0) {
        analyser->statement = (struct statement){"=\n", .kind = STATEMENT_SETTING};
    } else if (is_among(type, "discardstmt deallocatestmt listenstmt unlistenstmt")) {
        analyser->statement.kind = STATEMENT_IGNORED;
    } else if (!is_among(type, "constraintssetstmt")) {
        omit(analyser, is_among(type, "copystmt") ? OMITTED_COPY
                       : is_among(type, "declarecursorstmt fetchstmt closeportalstmt")
                           ? OMITTED_CURSOR
                       : is_among(type, "dostmt explainstmt preparestmt executestmt notifystmt")
                           ? OMITTED_OTHER
                           : OMITTED_DDL);
    }
}

// Joins the edited tokens into the statement's wording, with one space wherever the logged text had
// white space or a comment. It also collects the slots and the literals.
static void write_wording(struct analyser *analyser, struct analysis *analysis)
{
    struct statement *statement = &analyser->statement;
    struct text wording = {0};
    text_add_bytes(&wording, "", 0);
    analysis->literals =
        arena_new(analyser->arena, analyser->literal_count + 1, sizeof(struct literal));
    statement->slots = arena_new(analyser->arena, analyser->literal_count + 1, sizeof(struct slot));
    for (size_t i = 0; i < analyser->count; i++) {
        const struct edit *edit = &analyser->edits[i];
        const char *token = edit->replacement ? edit->replacement : token_text(analyser, i);
        int kind = token_kind(analyser, i);
        if (edit->opens_slot)
            statement->slots[statement->slot_count++] = edit->slot;
        if (edit->has_literal) {
            struct slot *slot = &statement->slots[statement->slot_count - 1];
            slot->has_decimal |= slot->keeps_integers && edit->literal.type == TYPE_NUMERIC;
            analysis->literals[analysis->literal_count] = edit->literal;
            analysis->literals[analysis->literal_count++].slot = statement->slot_count - 1;
        }
        if (!edit->replacement &&
            (!is_safe_in_script(token) || kind == PG_QUERY__TOKEN__PARAM ||
             kind == PG_QUERY__TOKEN__USCONST || kind == PG_QUERY__TOKEN__UIDENT ||
             kind == PG_QUERY__TOKEN__BCONST || kind == PG_QUERY__TOKEN__XCONST))
            omit(analyser, OMITTED_OTHER);
        char last = (char)(wording.length ? wording.bytes[wording.length - 1] : '(');
        bool is_apart = *token == *SLOT_MARK ? !strchr("([", last)
                        : last == ':'
                            ? token_kind(analyser, i - 1) != PG_QUERY__TOKEN__TYPECAST
                            : wording.length > 0 && *token != ' ' &&
                                  (analyser->tokens[i - 1]->end < analyser->tokens[i]->start ||
                                   (last == *SLOT_MARK && !strchr(",)]:", *token)));
        if (*token)
            text_add(&wording, "%s%s%s", is_apart ? " " : "", token,
                     edit->suffix ? edit->suffix : "");
    }
    statement->wording = arena_text(analyser->arena, wording.bytes);
    free(wording.bytes);
}

static void analyse_tokens(struct analyser *analyser, json_t *root, struct analysis *analysis)
{
    struct statement *statement = &analyser->statement;
    analyser->edits = arena_new(analyser->arena, analyser->count + 1, sizeof *analyser->edits);
    for (size_t i = 0; i < analyser->count; i++)
        analyser->password_words += token_kind(analyser, i) != PG_QUERY__TOKEN__SCONST &&
                                    suggests_password(token_text(analyser, i));
    analyse_root(analyser, root);
    if (!statement->wording)
        write_wording(analyser, analysis);
    if (analyser->password_words > 0 && (statement->slot_count > 0 || statement->omission != KEPT))
        statement->omission = OMITTED_PASSWORD;
    struct script_command command = {0};
    sql_find_effects(statement->wording, &command);
    statement->only_reads = command.effect == SCRIPT_READS || statement->sets_custom;
    if (analyser->table || analyser->function)
        statement->name = arena_format(analyser->arena, "%s-%s",
                                       analyser->verb                      ? analyser->verb
                                       : json_object_get(root, "CallStmt") ? "call"
                                                                           : "select",
                                       analyser->table ? analyser->table : analyser->function);
}

struct analysis statement_analyse(const char *text, struct arena *arena)
{
    struct analysis analysis = {.statement = {"", .omission = OMITTED_OTHER}};
    struct analyser analyser = {text, .arena = arena};
    PgQueryScanResult scan = pg_query_scan(text);
    PgQuery__ScanResult *scanned =
        scan.error ? NULL
                   : pg_query__scan_result__unpack(NULL, scan.pbuf.len, (uint8_t *)scan.pbuf.data);
    pg_query_free_scan_result(scan);
    if (!scanned)
        return analysis;
    analyser.tokens = arena_new(arena, scanned->n_tokens + 1, sizeof(PgQuery__ScanToken *));
    for (size_t i = 0; i < scanned->n_tokens; i++)
        if (scanned->tokens[i]->token != PG_QUERY__TOKEN__SQL_COMMENT &&
            scanned->tokens[i]->token != PG_QUERY__TOKEN__C_COMMENT)
            analyser.tokens[analyser.count++] = scanned->tokens[i];
    while (analyser.count > 0 && token_kind(&analyser, analyser.count - 1) == ';')
        analyser.count--;
    PgQueryParseResult parsed = pg_query_parse(analyser.count > MOST_TOKENS ? "(" : text);
    json_t *tree = parsed.error ? NULL : json_loads(parsed.parse_tree, 0, NULL);
    const json_t *statements = json_object_get(tree, "stmts");
    if (json_array_size(statements) == 1) {
        analyse_tokens(&analyser, json_object_get(json_array_get(statements, 0), "stmt"),
                       &analysis);
        analysis.statement = analyser.statement;
    } else if (tree) {
        analysis.statement = (struct statement){
            "", .kind = json_array_size(statements) ? STATEMENT_SEVERAL : STATEMENT_IGNORED};
    } else if (analyser.count > MOST_TOKENS) {
        analysis.statement.omission = OMITTED_LONG;
    }
    if (analysis.statement.omission != KEPT || analysis.statement.kind == STATEMENT_IGNORED)
        analysis = (struct analysis){.statement = {"", .kind = analysis.statement.kind,
                                                   .omission = analysis.statement.omission}};
    json_decref(tree);
    pg_query_free_parse_result(parsed);
    pg_query__scan_result__free_unpacked(scanned, NULL);
    return analysis;
}

void statement_split(const char *text, void (*take)(void *context, const char *text, bool is_last),
                     void *context)
{
    PgQuerySplitResult split = pg_query_split_with_parser(text);
    for (int i = 0; !split.error && i < split.n_stmts; i++) {
        char *one =
            text_format("%.*s", split.stmts[i]->stmt_len, text + split.stmts[i]->stmt_location);
        take(context, one, i + 1 == split.n_stmts);
        free(one);
    }
    pg_query_free_split_result(split);
}
