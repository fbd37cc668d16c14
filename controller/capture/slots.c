#include "controller/capture/slots.h"

#include "common/script/passwords.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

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
    if (!analyser_find_literal(analyser, item->literal, &first, &last) || first != start)
        return false;
    item->cast = item->end = last + 1;
    const json_t *type = json_object_get(cast, "typeName");
    // Two kinds of item cannot become an array's elements: arrays, whose lengths may differ, and
    // boxes, since an array of those is not separated by commas.
    if (json_object_get(type, "arrayBounds") ||
        word_is_among(node_last_name(json_object_get(type, "names")), "box"))
        return false;
    for (size_t depth = 0; cast && item->end < analyser->count; item->end++) {
        int kind = analyser_token_kind(analyser, item->end);
        if (depth == 0 && (kind == ',' || kind == ')' || kind == ']'))
            break;
        depth = depth + (kind == '(') - (kind == ')');
    }
    return !cast || analyser_token_kind(analyser, item->cast) == PG_QUERY__TOKEN__TYPECAST;
}

static bool have_same_cast(const struct analyser *analyser, struct list_item a, struct list_item b)
{
    bool are_same = a.end - a.cast == b.end - b.cast;
    for (size_t i = 0; are_same && i < a.end - a.cast; i++)
        are_same = !strcmp(analyser_token_text(analyser, a.cast + i),
                           analyser_token_text(analyser, b.cast + i));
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
            analyser_take_literal(analyser, found[i].literal, has_cast ? TYPED_BY_PLACE : typing);
        edit->slot.is_list = true;
        edit->opens_slot = i == 0;
        if (i > 0)
            analyser_drop_tokens(analyser, found[i - 1].end, found[i].end - 1);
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
        if (strpbrk(node_text(json_object_get(constant, "fval"), "fval"), ".eE"))
            return true;
    }
    return false;
}

static void walk_operator(struct analyser *analyser, json_t *node)
{
    json_t *left = json_object_get(node, "lexpr"), *right = json_object_get(node, "rexpr");
    size_t at = analyser_token_of(analyser, node), closing;
    bool is_negated = analyser_token_kind(analyser, at) == PG_QUERY__TOKEN__NOT;
    // Only +, - and * give the same result for an integer and for a numeric of the same value.
    // Under any other operator, integers must stay integers.
    const char *symbol = node_last_name(json_object_get(node, "name"));
    bool outer_keeps_integers = analyser->keeps_integers;
    analyser->keeps_integers |= strlen(symbol) != 1 || !strchr("+-*", *symbol);
    const json_t *items = json_object_get(json_object_get(right, "List"), "items");
    if (strcmp(node_text(node, "kind"), "AEXPR_IN") == 0 && !has_decimal(items) &&
        take_list(analyser, items, at + 1 + is_negated, &closing, TYPED_BY_PLACE)) {
        analyser_drop_tokens(analyser, at, at + is_negated);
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
    size_t at = analyser_token_of(analyser, node), closing;
    if (analyser_token_kind(analyser, at) == PG_QUERY__TOKEN__ARRAY &&
        take_list(analyser, elements, at + 1, &closing, TYPED_BY_VALUE)) {
        analyser_drop_tokens(analyser, at, at + 1);
        analyser_drop_tokens(analyser, closing, closing);
    } else {
        walk(analyser, elements, TYPED_BY_VALUE);
    }
}

// Walks a cast. In the form DATE '2024-03-09', only a literal may follow the type, so that form is
// rewritten as value::DATE.
static void walk_cast(struct analyser *analyser, json_t *node)
{
    json_t *argument = json_object_get(node, "arg"), *type = json_object_get(node, "typeName");
    size_t type_at = analyser_token_of(analyser, type), first, last;
    const char *name = node_last_name(json_object_get(type, "names"));
    bool has_modifiers = json_object_get(type, "typmods");
    if (!analyser_find_literal(analyser, argument, &first, &last) || type_at > first) {
        walk(analyser, argument, TYPED_BY_PLACE);
    } else if (!(has_modifiers && strcmp(name, "interval") == 0) &&
               !analyser->edits[first].has_literal) {
        struct text cast = {0};
        // N'abc' and CHAR 'abc' have any length, but a cast to CHAR or BIT has the length 1.
        if (!has_modifiers && word_is_among(name, "bpchar bit"))
            text_add(&cast, SLOT_MARK "::\"%s\"", name);
        else
            for (size_t i = type_at; i < first; i++)
                text_add(&cast, "%s%s",
                         i > type_at ? " " : SLOT_MARK "::", analyser_token_text(analyser, i));
        if (!token_is_safe_in_script(cast.bytes + strlen(SLOT_MARK "::")))
            analyser_omit(analyser, OMITTED_OTHER);
        analyser_take_literal(analyser, argument, TYPED_BY_PLACE)->replacement =
            arena_text(analyser->arena, cast.bytes);
        analyser_drop_tokens(analyser, type_at, first - 1);
        free(cast.bytes);
    }
}

static void walk_call(struct analyser *analyser, json_t *node)
{
    const char *name = node_last_name(json_object_get(node, "funcname"));
    analyser->function = analyser->function ? analyser->function : name;
    if (word_is_among(name, MAINTENANCE_FUNCTIONS " " SESSION_LOCK_FUNCTIONS))
        analyser_omit(analyser,
                      word_is_among(name, SESSION_LOCK_FUNCTIONS) ? OMITTED_OTHER : OMITTED_DDL);
    // dblink's arguments may add up to a password, and a replay would reach the other server.
    if (strncmp(name, "dblink", strlen("dblink")) == 0)
        analyser_omit(analyser, OMITTED_PASSWORD);
    analyser->password_words += sql_function_takes_password(name, strlen(name));
    analyser->statement.calls_set_config |= strcmp(name, "set_config") == 0;
    size_t literals_before = analyser->literal_count;
    json_t *arguments = json_object_get(node, "args");
    if (strcmp(name, "extract") == 0 &&
        strcmp(node_text(node, "funcformat"), "COERCE_SQL_SYNTAX") == 0)
        json_array_remove(arguments, 0);
    walk(analyser, arguments,
         word_is_among(name, TYPELESS_FUNCTIONS) ? TYPED_AS_TEXT
         : strcmp(name, "generate_series") == 0  ? TYPED_BY_VALUE
                                                 : TYPED_BY_PLACE);
    analyser->password_words +=
        word_is_among(name, SQL_HASH_FUNCTIONS) && analyser->literal_count > literals_before;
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

// A column that is only selected sends no password to the server, unless it is renamed, since a
// condition may then compare it under the new name.
static void note_selected_columns(struct analyser *analyser, const json_t *targets)
{
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_object_get(json_array_get(targets, i), "ResTarget");
        const json_t *column = json_object_get(json_object_get(target, "val"), "ColumnRef");
        const char *name = node_last_name(json_object_get(column, "fields")),
                   *alias = node_text(target, "name");
        if (column && (!*alias || word_suggests_password(alias)))
            analyser->password_words -=
                (size_t)word_suggests_password(name) + word_suggests_password(alias);
    }
}

static void note_change(struct analyser *analyser, const char *verb, const json_t *node)
{
    if (!analyser->statement.writes) {
        analyser->verb = verb;
        analyser->table = node_text(json_object_get(node, "relation"), "relname");
    }
    analyser->statement.writes = true;
    analyser->statement.inserts |= word_is_among(verb, "insert merge");
}

// Returns NULL unless that cell of VALUES is a literal or a parameter.
static struct edit *edit_of_cell(struct analyser *analyser, const json_t *rows, size_t row,
                                 size_t column)
{
    const json_t *cells =
        json_object_get(json_object_get(json_array_get(rows, row), "List"), "items");
    return analyser_take_literal(analyser, json_array_get(cells, column), TYPED_BY_PLACE);
}

// The server gives each column of VALUES one type. So a decimal in one row counts for all rows, and
// statements need not be told apart by the rows in which their decimals stand.
static void spread_decimals(struct analyser *analyser, const json_t *rows)
{
    const json_t *first_row =
        json_object_get(json_object_get(json_array_get(rows, 0), "List"), "items");
    for (size_t column = 0; column < json_array_size(first_row); column++) {
        bool is_numeric = false;
        struct edit *edit;
        for (size_t row = 0; row < json_array_size(rows); row++)
            is_numeric |= (edit = edit_of_cell(analyser, rows, row, column)) &&
                          edit->literal.type == TYPE_NUMERIC;
        for (size_t row = 0; row < json_array_size(rows); row++)
            if ((edit = edit_of_cell(analyser, rows, row, column)))
                edit->slot.has_decimal = is_numeric;
    }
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
        analyser_omit(analyser, *key == 'i' ? OMITTED_DDL : OMITTED_CURSOR);
    if (!strcmp(key, "RangeVar") && !analyser->table)
        analyser->table = node_text(value, "relname");
    if (!strcmp(key, "SelectStmt"))
        note_selected_columns(analyser, json_object_get(value, "targetList"));
    size_t before = analyser->literal_count;
    // The outer query may compare or divide whatever a subquery or a function in FROM returns.
    bool outer_keeps_integers = analyser->keeps_integers;
    analyser->keeps_integers |=
        word_is_among(key, "subquery subselect ctequery larg rarg rangefunction");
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
    if (!strcmp(key, "valuesLists") && analyser->keeps_integers)
        spread_decimals(analyser, value);
    analyser->keeps_integers = outer_keeps_integers;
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
    if (json_is_object(node) && !analyser_take_literal(analyser, node, typing))
        walk_fields(analyser, node, TYPED_BY_PLACE);
}

void slots_take_all(struct analyser *analyser, json_t *root)
{
    walk(analyser, root, TYPED_BY_PLACE);
}
