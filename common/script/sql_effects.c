// Judges by a command's words whether it writes, commits, or selects rows by a condition.
#include "common/script/sql_token.h"

#include <sys/param.h>

// The first words of the kinds of statement that are recognised. A statement that starts with any
// other word may write.
#define QUERIES "select values table show with"
#define CONTROL "begin start commit end rollback abort savepoint release set reset"
#define CHANGES "insert update delete merge"
#define DEFINITIONS "create alter drop truncate grant revoke comment refresh import reassign"

#define WRITING_FUNCTIONS "nextval setval"

// What may stand before a parenthesis in a query that changes nothing.
#define HARMLESS_CALLS                                                                            \
    "all and any array as between by case cast distinct else except exists filter from group "    \
    "having in intersect join lateral like limit materialized not offset on or over row select "  \
    "some then union using values when where "                                                    \
    "char decimal numeric timestamp varchar "                                                     \
    "abs array_agg avg ceil clock_timestamp coalesce concat count date_trunc dense_rank extract " \
    "floor generate_series greatest lag lead least left length lower max md5 min mod now nullif " \
    "pg_sleep random rank repeat right round row_number string_agg substr substring sum to_char " \
    "trim unnest upper"

// One of a command's statements, as far as it has been read.
struct sql_statement {
    struct sql_token first;
    struct sql_token previous;
    // `previous` follows a dot, so app.rank() is not taken for the built-in rank().
    bool is_qualified;
    bool has_table;
    bool has_condition;
};

static enum script_effect effect_of_first(const struct sql_token *token)
{
    if (sql_token_is_among(token, CHANGES " " DEFINITIONS))
        return SCRIPT_WRITES;
    return sql_token_is_among(token, QUERIES " " CONTROL) ? SCRIPT_READS : SCRIPT_MAY_WRITE;
}

static enum script_effect effect_of_call(const struct sql_statement *statement)
{
    const struct sql_token *name = &statement->previous;
    if (sql_token_is_among(name, WRITING_FUNCTIONS))
        return SCRIPT_WRITES;
    bool is_unknown = name->kind == SQL_QUOTED_NAME || name->kind == SQL_VARIABLE ||
                      (name->kind == SQL_WORD &&
                       (statement->is_qualified || !sql_token_is_among(name, HARMLESS_CALLS)));
    return is_unknown ? SCRIPT_MAY_WRITE : SCRIPT_READS;
}

// Returns the effect that a token after the statement's first word implies. FOR UPDATE, FOR SHARE
// and READ WRITE count as writing, since a standby refuses them.
static enum script_effect effect_of_later(const struct sql_statement *statement,
                                          const struct sql_token *token)
{
    static const struct {
        const char *previous, *words;
    } writing_pairs[] = {
        {"for key", "update share"}, {"read", "write"}, {"commit rollback", "prepared"}};
    // Only queries and control statements are examined further. For the others the first word
    // decides, since EXPLAIN or PREPARE, for example, need not run the statement that they hold.
    if (!sql_token_is_among(&statement->first, QUERIES " " CONTROL))
        return SCRIPT_READS;
    if (sql_token_is_symbol(token, '('))
        return effect_of_call(statement);
    for (size_t i = 0; i < ARRAY_LENGTH(writing_pairs); i++) {
        if (sql_token_is_among(token, writing_pairs[i].words) &&
            sql_token_is_among(&statement->previous, writing_pairs[i].previous))
            return SCRIPT_WRITES;
    }
    bool is_label = sql_token_is_symbol(&statement->previous, '.') ||
                    sql_token_is_among(&statement->previous, "as");
    return !is_label && sql_token_is_among(token, "update delete into") ? SCRIPT_WRITES
                                                                        : SCRIPT_READS;
}

void sql_find_effects(const char *sql, struct script_command *command)
{
    struct sql_statement statement = {0};
    // CREATE TABLE AS and SELECT INTO also report a number of rows, but finding none there is no
    // mistake.
    bool defines = false;
    for (struct sql_token token = sql_token_skipping_space(sql); token.kind != SQL_END;
         token = sql_token_skipping_space(token.end)) {
        if (sql_token_is_symbol(&token, ';')) {
            statement = (struct sql_statement){0};
            continue;
        }
        if (statement.first.start) {
            command->effect = MAX(command->effect, effect_of_later(&statement, &token));
        } else if (!sql_token_is_symbol(&token, '(')) {
            statement.first = token;
            command->effect = MAX(command->effect, effect_of_first(&token));
            command->may_commit |=
                token.kind == SQL_VARIABLE || sql_token_is_among(&token, "commit end prepare");
        }
        command->copies_with_client |= sql_token_is_among(&statement.first, "copy") &&
                                       sql_token_is_among(&statement.previous, "from to") &&
                                       sql_token_is_among(&token, "stdin stdout");
        defines |= sql_token_is_among(&statement.first, DEFINITIONS) ||
                   (sql_token_is_among(&token, "into") &&
                    !sql_token_is_among(&statement.previous, "insert merge"));
        statement.has_table |= sql_token_is_among(&token, "from update merge");
        statement.has_condition |= sql_token_is_among(&token, "where join using");
        command->seeks_rows |= (statement.has_table && statement.has_condition) ||
                               sql_token_is_among(&statement.first, "execute");
        statement.is_qualified = sql_token_is_symbol(&statement.previous, '.');
        statement.previous = token;
    }
    command->seeks_rows &= !defines;
}
