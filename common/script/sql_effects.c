// Whether a command writes or commits, judged by its words. In doubt it does.
#include "common/script/sql_token.h"

#define QUERIES "select values table show with"
#define CONTROL "begin start commit end rollback abort savepoint release set reset"

// In a query or in transaction control. FOR UPDATE and READ WRITE count: a standby refuses them.
#define WRITING_WORDS "insert update delete merge into write prepared"
#define WRITING_FUNCTIONS "nextval setval pg_notify txid_current pg_current_xact_id"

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

void sql_find_effects(const char *sql, struct script_command *command)
{
    bool writes = false, calls = false, is_first = true, is_copy = false;
    bool is_qualified = false; // of `previous`: app.rank() is not the rank() that we know
    struct sql_token previous = {0};
    for (struct sql_token token = sql_token_skipping_space(sql); token.kind != SQL_END;
         previous = token, token = sql_token_skipping_space(token.end)) {
        if (sql_token_is_symbol(&token, ';')) {
            is_first = true;
        } else if (sql_token_is_symbol(&token, '(')) {
            writes |= sql_token_is_among(&previous, WRITING_FUNCTIONS);
            calls |= previous.kind == SQL_QUOTED_NAME || previous.kind == SQL_VARIABLE ||
                     (previous.kind == SQL_WORD &&
                      (is_qualified || !sql_token_is_among(&previous, HARMLESS_CALLS)));
        } else if (is_first) {
            is_first = false;
            is_copy = sql_token_is_among(&token, "copy");
            writes |= !sql_token_is_among(&token, QUERIES " " CONTROL);
            command->may_commit |=
                token.kind == SQL_VARIABLE || sql_token_is_among(&token, "commit end prepare");
        } else {
            command->copies_with_client |= is_copy && sql_token_is_among(&previous, "from to") &&
                                           sql_token_is_among(&token, "stdin stdout");
            writes |=
                sql_token_is_among(&token, WRITING_WORDS) ||
                (sql_token_is_among(&token, "share") && sql_token_is_among(&previous, "for key"));
        }
        is_qualified = sql_token_is_symbol(&previous, '.');
    }
    command->only_reads = !writes;
    command->may_write = writes || calls;
}
