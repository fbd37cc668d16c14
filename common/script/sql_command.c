// Finds where an SQL command ends, and the variables in it.
#include "common/script/parser.h"
#include "common/script/sql_token.h"

#include <stdlib.h>
#include <string.h>

// Inside parentheses or the body of a routine, a semicolon does not end the command.
struct sql_nesting {
    size_t parentheses;
    size_t blocks; // how many BEGIN or CASE blocks are open in a routine's body
    enum {
        AT_FIRST_WORD,
        AFTER_CREATE,
        IN_ROUTINE,
        IN_OTHER_STATEMENT
    } place;
};

static void follow_nesting(struct sql_nesting *nesting, const struct sql_token *token)
{
    if (sql_token_is_symbol(token, '('))
        nesting->parentheses++;
    else if (sql_token_is_symbol(token, ')') && nesting->parentheses)
        nesting->parentheses--;
    if (token->kind != SQL_WORD)
        return;
    if (nesting->place == AT_FIRST_WORD) {
        nesting->place = sql_token_is_among(token, "create") ? AFTER_CREATE : IN_OTHER_STATEMENT;
    } else if (nesting->place == AFTER_CREATE && !sql_token_is_among(token, "or replace")) {
        nesting->place =
            sql_token_is_among(token, "function procedure") ? IN_ROUTINE : IN_OTHER_STATEMENT;
    } else if (nesting->place == IN_ROUTINE && !nesting->parentheses) {
        if (sql_token_is_among(token, nesting->blocks ? "begin case" : "begin"))
            nesting->blocks++;
        else if (nesting->blocks && sql_token_is_among(token, "end"))
            nesting->blocks--;
    }
}

const char *sql_statement_end(const char *text)
{
    struct sql_nesting nesting = {0};
    for (struct sql_token token; *text; text = token.end) {
        token = sql_token_at(text);
        if (token.is_unclosed || sql_token_is_symbol(&token, '\\'))
            return NULL;
        follow_nesting(&nesting, &token);
        if (sql_token_is_symbol(&token, ';') && !nesting.parentheses && !nesting.blocks)
            return token.end;
    }
    return text;
}

// Moves the cursor past the command, and adds what is to be sent to `sql`.
static bool scan_command(struct script_parser *parser, struct text *sql)
{
    struct sql_nesting nesting = {0};
    while (*parser->at && !script_starts_meta_command(parser->at)) {
        if (*parser->at == '\\') {
            if (parser->at[1] == ';' && !nesting.parentheses && !nesting.blocks)
                nesting.place = AT_FIRST_WORD;
            text_add_bytes(sql, parser->at + 1, 1);
            parser->at += 2;
            continue;
        }
        struct sql_token token = sql_token_at(parser->at);
        if (token.is_unclosed)
            return script_parser_fail(parser, token.start,
                                      "this %s runs to the end of the script; close it",
                                      token.kind == SQL_BLOCK_COMMENT ? "comment" : "quoted text");
        text_add_bytes(sql, token.start, (size_t)(token.end - token.start));
        parser->at = token.end;
        follow_nesting(&nesting, &token);
        if (sql_token_is_symbol(&token, ';') && !nesting.parentheses && !nesting.blocks)
            break;
    }
    return true;
}

// Like pgbench, this finds variables even inside quotes and comments. A picked or generated value
// is the exception: it is refused inside quotes, and ignored in a comment.
static bool find_references(struct script_parser *parser, const char *start, struct script_sql *sql)
{
    size_t colons = 0;
    for (const char *at = sql->text; (at = strchr(at, ':')); at++)
        colons++;
    struct script_reference *references =
        arena_new(&parser->set->arena, colons + 1, sizeof *references);
    sql->references = references;
    struct sql_token token = sql_token_at(sql->text);
    for (const char *at = sql->text; (at = strchr(at, ':'));) {
        size_t length = script_name_length(at + 1);
        if (length == 0) {
            at += strspn(at, ":");
            continue;
        }
        const struct script_name *name = script_parser_name(parser, start, at + 1, length);
        if (!name)
            return false;
        while (token.end <= at)
            token = sql_token_at(token.end);
        bool is_in_quotes = token.kind == SQL_STRING || token.kind == SQL_QUOTED_NAME;
        if (name->holds_value && is_in_quotes)
            return script_parser_fail(
                parser, start,
                ":%.60s is inside quotes, but it is sent as a value and needs "
                "none; remove them, and join texts with ||",
                name->text);
        if (!name->holds_value ||
            (token.kind != SQL_LINE_COMMENT && token.kind != SQL_BLOCK_COMMENT))
            references[sql->reference_count++] = (struct script_reference){
                (uint32_t)(at - sql->text), (uint32_t)length + 1, name->slot,
                token.kind != SQL_VARIABLE && token.kind != SQL_SYMBOL};
        at += length + 1;
    }
    return true;
}

static const char *with_parameters(const struct script_sql *sql, struct arena *arena)
{
    struct text text = {0};
    uint32_t copied = 0;
    for (uint32_t i = 0; i < sql->reference_count; i++) {
        const struct script_reference *reference = &sql->references[i];
        text_add_bytes(&text, sql->text + copied, reference->offset - copied);
        text_add(&text, "$%u", i + 1);
        copied = reference->offset + reference->length;
    }
    text_add_bytes(&text, sql->text + copied, sql->length - copied);
    const char *kept = arena_text(arena, text.bytes);
    free(text.bytes);
    return kept;
}

static const char *for_reports(const char *start, const char *end, struct arena *arena)
{
    char *text = arena_format(arena, "%.*s", (int)(end - start), start);
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return text_make_printable(text_trim(text), true);
}

bool script_parse_sql(struct script_parser *parser)
{
    struct script_set *set = parser->set;
    const char *start = parser->at;
    if (set->command_count == MAX_SCRIPT_COMMANDS)
        return script_parser_fail(parser, start,
                                  "the scripts hold more than %d SQL commands; use fewer, or move "
                                  "some into a procedure",
                                  MAX_SCRIPT_COMMANDS);
    struct script_sql *sql = arena_new(&set->arena, 1, sizeof *sql);
    struct text text = {0};
    bool scanned = scan_command(parser, &text);
    sql->text = arena_text(&set->arena, text.bytes ? text.bytes : "");
    sql->length = (uint32_t)text.length;
    sql->number = script_parser_command_count(parser);
    free(text.bytes);
    if (!scanned || !find_references(parser, start, sql))
        return false;

    struct script_command command = {
        .number = sql->number,
        .number_in_set = set->command_count++,
        .line = parser->line,
        .text = for_reports(start, parser->at, &set->arena),
    };
    if (set->protocol != PB__QUERY_PROTOCOL__SIMPLE) {
        if (sql->reference_count > MAX_SCRIPT_PARAMETERS)
            return script_parser_fail(parser, start,
                                      "this command has more than %d parameters; split it, or use "
                                      "the simple protocol",
                                      MAX_SCRIPT_PARAMETERS);
        command.sql = with_parameters(sql, &set->arena);
        command.parameter_count = sql->reference_count;
    }
    sql_find_effects(sql->text, &command);
    text_add_bytes(&parser->commands, &command, sizeof command);
    script_parser_emit(parser, OPERATION_SQL, 0)->sql = sql;
    return true;
}
