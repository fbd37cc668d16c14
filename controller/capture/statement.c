#include "controller/capture/statement.h"

#include "common/script/sql_token.h"
#include "controller/capture/set_statements.h"
#include "controller/capture/slots.h"

#include <pg_query.h>
#include <stdlib.h>
#include <string.h>

enum {
    // A longer statement is not parsed, because the parser's recursion can be as deep as an
    // expression is long.
    MOST_TOKENS = 40000
};

// Every savepoint is renamed to "point". savepoints.h explains why.
static void analyse_transaction_control(struct analyser *analyser, const json_t *node)
{
    const char *kind = node_text(node, "kind");
    kind += strnlen(kind, strlen("TRANS_STMT_"));
    struct statement *statement = &analyser->statement;
    statement->kind = word_is_among(kind, "begin start")      ? STATEMENT_BEGIN
                      : word_is_among(kind, "commit prepare") ? STATEMENT_COMMIT
                      : word_is_among(kind, "rollback")       ? STATEMENT_ROLLBACK
                      : word_is_among(kind, "savepoint")      ? STATEMENT_SAVEPOINT
                      : word_is_among(kind, "release")        ? STATEMENT_RELEASE
                      : word_is_among(kind, "rollback_to")    ? STATEMENT_ROLLBACK_TO
                                                              : STATEMENT_WORK;
    if (strstr(kind, "PREPARE"))
        analyser_omit(analyser, OMITTED_OTHER);
    statement->chains = json_is_true(json_object_get(node, "chain"));
    if (json_object_get(node, "savepoint_name"))
        analyser->edits[analyser->count - 1].replacement = "point";
}

static void analyse_root(struct analyser *analyser, json_t *root)
{
    void *only = json_object_iter(root);
    const char *type = json_object_iter_key(only);
    json_t *node = json_object_iter_value(only);
    if (word_is_among(type,
                      "selectstmt insertstmt updatestmt deletestmt mergestmt callstmt lockstmt "
                      "variableshowstmt")) {
        if (word_is_among(type, "selectstmt"))
            set_statements_analyse_select(analyser, node);
        slots_take_all(analyser, root);
    } else if (word_is_among(type, "transactionstmt")) {
        analyse_transaction_control(analyser, node);
    } else if (word_is_among(type, "variablesetstmt")) {
        set_statements_analyse(analyser, node);
    } else if (word_is_among(type, "discardstmt") &&
               strcmp(node_text(node, "target"), "DISCARD_ALL") == 0) {
        analyser->statement = (struct statement){"=\n", .kind = STATEMENT_SETTING};
    } else if (word_is_among(type, "discardstmt deallocatestmt listenstmt unlistenstmt")) {
        analyser->statement.kind = STATEMENT_IGNORED;
    } else if (!word_is_among(type, "constraintssetstmt")) {
        analyser_omit(analyser,
                      word_is_among(type, "copystmt") ? OMITTED_COPY
                      : word_is_among(type, "declarecursorstmt fetchstmt closeportalstmt")
                          ? OMITTED_CURSOR
                      : word_is_among(type, "dostmt explainstmt preparestmt executestmt notifystmt")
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
        const char *token =
            edit->replacement ? edit->replacement : analyser_token_text(analyser, i);
        int kind = analyser_token_kind(analyser, i);
        if (edit->opens_slot)
            statement->slots[statement->slot_count++] = edit->slot;
        if (edit->has_literal) {
            struct slot *slot = &statement->slots[statement->slot_count - 1];
            slot->has_decimal |= slot->keeps_integers && edit->literal.type == TYPE_NUMERIC;
            analysis->literals[analysis->literal_count] = edit->literal;
            analysis->literals[analysis->literal_count++].slot = statement->slot_count - 1;
        }
        if (!edit->replacement &&
            (!token_is_safe_in_script(token) || kind == PG_QUERY__TOKEN__PARAM ||
             kind == PG_QUERY__TOKEN__USCONST || kind == PG_QUERY__TOKEN__UIDENT ||
             kind == PG_QUERY__TOKEN__BCONST || kind == PG_QUERY__TOKEN__XCONST))
            analyser_omit(analyser, OMITTED_OTHER);
        char last = (char)(wording.length ? wording.bytes[wording.length - 1] : '(');
        bool is_apart = *token == *SLOT_MARK ? !strchr("([", last)
                        : last == ':'
                            ? analyser_token_kind(analyser, i - 1) != PG_QUERY__TOKEN__TYPECAST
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
        analyser->password_words += analyser_token_kind(analyser, i) != PG_QUERY__TOKEN__SCONST &&
                                    word_suggests_password(analyser_token_text(analyser, i));
    analyse_root(analyser, root);
    if (!statement->wording)
        write_wording(analyser, analysis);
    if (analyser->password_words > 0 && (statement->slot_count > 0 || statement->omission != KEPT))
        statement->omission = OMITTED_PASSWORD;
    struct script_command command = {0};
    sql_find_effects(statement->wording, &command);
    statement->only_reads = command.effect == SCRIPT_READS || statement->setting_count > 0;
    if ((analyser->table || analyser->function) && statement->setting_count == 0)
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
    while (analyser.count > 0 && analyser_token_kind(&analyser, analyser.count - 1) == ';')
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
