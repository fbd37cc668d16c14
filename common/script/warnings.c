// Finds the mistakes in scripts that raise no error, or one that does not name its cause.
#include "common/base/text.h"
#include "common/script/instructions.h"
#include "common/script/names.h"
#include "common/script/sql_token.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct variable_review {
    bool may_be_set;
    bool has_warning;
};

struct script_review {
    const struct script_set *set;
    struct variable_review *variables;
    struct arena *arena;
    char **warnings;
    size_t count;
};

static void note_column(struct script_review *review, const char *prefix,
                        const struct sql_token *token)
{
    const struct script_name *name = script_names_find_column(review->set->names, prefix, token);
    if (name)
        review->variables[name->slot].may_be_set = true;
}

// Notes the variables that a \gset or \aset may set. Only the server knows a command's columns, so
// any word of the command may be one. With SELECT *, CALL and the like, any name may be.
static void note_columns(struct script_review *review, const struct script_sql *sql)
{
    bool has_unnamed = false;
    struct sql_token previous = {0};
    for (struct sql_token token = sql_token_skipping_space(sql->text); token.kind != SQL_END;
         previous = token, token = sql_token_skipping_space(token.end)) {
        if (token.kind == SQL_WORD || token.kind == SQL_QUOTED_NAME)
            note_column(review, sql->prefix, &token);
        if (previous.kind == SQL_END || sql_token_is_symbol(&previous, ';'))
            has_unnamed |= !sql_token_is_among(&token, "select with insert update delete merge");
        else if (sql_token_is_symbol(&token, '*'))
            has_unnamed |= sql_token_is_among(&previous, "select distinct all returning") ||
                           sql_token_is_symbol(&previous, ',') ||
                           sql_token_is_symbol(&previous, '.');
    }
    const struct script_names *names = review->set->names;
    size_t length = strlen(sql->prefix);
    for (uint32_t slot = AUTOMATIC_SLOTS; has_unnamed && slot < names->count; slot++)
        if (!strncmp(names->by_slot[slot]->text, sql->prefix, length))
            review->variables[slot].may_be_set = true;
}

// Adds a warning, unless the variable already has one.
static void warn(struct script_review *review, const struct script *script, uint32_t line,
                 uint32_t slot, const char *problem)
{
    if (review->variables[slot].has_warning || review->count == SCRIPT_MOST_WARNINGS)
        return;
    review->variables[slot].has_warning = true;
    review->warnings[review->count++] =
        text_make_printable(arena_format(review->arena, "%s:%u: :%.60s %s", script->origin, line,
                                         review->set->names->by_slot[slot]->text, problem),
                            false);
}

static void review_scale(struct script_review *review, const struct script *script, uint32_t line,
                         uint32_t slot)
{
    if (slot == SLOT_SCALE && !review->variables[slot].may_be_set)
        warn(review, script, line, slot,
             "is used but never set, so it is 1 and the script may touch only a part of the data; "
             "give the scale with --scale");
}

static void review_references(struct script_review *review, const struct script *script,
                              const struct script_instruction *instruction)
{
    const struct script_sql *sql = instruction->sql;
    bool binds = review->set->protocol != PB__QUERY_PROTOCOL__SIMPLE;
    struct sql_token token = sql_token_at(sql->text);
    uint32_t line = instruction->line, counted = 0;
    for (uint32_t i = 0; i < sql->reference_count; i++) {
        uint32_t slot = sql->references[i].slot;
        for (; counted < sql->references[i].offset; counted++)
            line += sql->text[counted] == '\n';
        while (token.end <= sql->text + counted)
            token = sql_token_at(token.end);
        bool is_comment = token.kind == SQL_LINE_COMMENT || token.kind == SQL_BLOCK_COMMENT;
        if (binds && is_comment)
            warn(review, script, line, slot,
                 "is in a comment, but becomes a parameter all the same, which the server will "
                 "probably refuse; put a space after the colon, or use the simple protocol");
        else if (binds && (token.kind == SQL_STRING || token.kind == SQL_QUOTED_NAME))
            warn(review, script, line, slot,
                 "is inside quotes, where only the simple protocol puts in its value, and here "
                 "becomes text such as $1; move it out of the quotes, or use the simple protocol");
        else if (!binds && review->set->data_count > 0 && token.kind == SQL_VARIABLE &&
                 slot != SLOT_SCALE && !review->variables[slot].may_be_set)
            warn(review, script, line, slot,
                 "is no column of the data and is never set, so it is sent as it stands; check its "
                 "spelling");
        else if (binds && slot != SLOT_SCALE && !review->variables[slot].may_be_set)
            warn(review, script, line, slot,
                 "is never set, so NULL is bound in its place; check its spelling, or set it with "
                 "\\set or -D");
        else if (!is_comment)
            review_scale(review, script, line, slot);
    }
}

// Warns about a positional parameter such as $1, which a script cannot give a value. Statements
// such as PREPARE, which define parameters of their own, are exempt.
static void review_dollars(struct script_review *review, const struct script *script,
                           const struct script_instruction *instruction)
{
    struct sql_token token = sql_token_skipping_space(instruction->sql->text);
    if (sql_token_is_among(&token, "prepare create explain"))
        return;
    while (token.kind != SQL_END &&
           !(sql_token_is_symbol(&token, '$') && isdigit((unsigned char)*token.end)))
        token = sql_token_skipping_space(token.end);
    if (token.kind != SQL_END && review->count < SCRIPT_MOST_WARNINGS)
        review->warnings[review->count++] = text_make_printable(
            arena_format(
                review->arena,
                "%s:%u: $%.*s gets no value, since a script's parameters have names; write "
                ":name, and set it with \\set or \\pick",
                script->origin, instruction->line, (int)strspn(token.end, "0123456789"), token.end),
            false);
}

char **script_set_warnings(const struct script_set *set, bool scale_is_known, struct arena *arena)
{
    const struct script_names *names = set->names;
    struct script_review review = {
        .set = set,
        .variables = memory_new(names->count, sizeof *review.variables),
        .arena = arena,
        .warnings = arena_new(arena, SCRIPT_MOST_WARNINGS + 1, sizeof(char *)),
    };
    for (uint32_t slot = 0; slot < names->count; slot++)
        review.variables[slot].may_be_set =
            names->by_slot[slot]->define || names->by_slot[slot]->is_assigned ||
            (slot == SLOT_SCALE ? scale_is_known : slot < AUTOMATIC_SLOTS);
    const struct script *end = set->scripts + set->script_count;
    const struct script_instruction *at;
    for (const struct script *script = set->scripts; script < end; script++)
        for (at = script->instructions; at->operation != OPERATION_END; at++)
            if (at->operation == OPERATION_SQL && at->sql->prefix)
                note_columns(&review, at->sql);
    for (const struct script *script = set->scripts; script < end; script++) {
        for (at = script->instructions; at->operation != OPERATION_END; at++) {
            if (at->operation == OPERATION_SQL) {
                review_dollars(&review, script, at);
                review_references(&review, script, at);
            } else if (at->operation == OPERATION_LOAD || at->operation == OPERATION_COPY ||
                       at->operation == OPERATION_SLEEP_VARIABLE) {
                review_scale(&review, script, at->line, at->operand);
            }
        }
    }
    free(review.variables);
    return review.warnings;
}
