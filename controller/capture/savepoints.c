#include "controller/capture/savepoints.h"

#include "common/script/sql_token.h"

#include <ctype.h>
#include <stdlib.h>

// Hashes the savepoint's name, which is the statement's last word, with FNV-1a.
static uint64_t hash_name(const char *text)
{
    struct sql_token name = {0};
    for (struct sql_token token = sql_token_skipping_space(text); token.kind != SQL_END;
         token = sql_token_skipping_space(token.end))
        name = token.kind == SQL_WORD || token.kind == SQL_QUOTED_NAME ? token : name;
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *at = name.start; at < name.end; at++)
        if (*at != '"')
            hash = (hash ^ (uint8_t)(name.kind == SQL_WORD ? tolower((uint8_t)*at) : *at)) *
                   UINT64_C(0x100000001b3);
    return hash;
}

uint32_t savepoints_add(struct savepoints *savepoints, const char *text, size_t first_executed,
                        struct capture_group *group)
{
    if (savepoints->count == LONGEST_TRANSACTION_STATEMENTS)
        return 0;
    savepoints->items =
        memory_resize(savepoints->items, savepoints->count + 1, sizeof *savepoints->items);
    savepoints->items[savepoints->count] =
        (struct savepoint){hash_name(text), first_executed, group, false};
    return ++savepoints->count;
}

uint32_t savepoints_find(const struct savepoints *savepoints, const char *text)
{
    uint64_t hash = hash_name(text);
    uint32_t depth = savepoints->count;
    while (depth > 0 && savepoints->items[depth - 1].name_hash != hash)
        depth--;
    return depth;
}

void savepoints_name(struct savepoints *savepoints, uint32_t depth, struct statement_cache *cache,
                     struct executed *executed, size_t count)
{
    struct savepoint *savepoint = &savepoints->items[depth - 1];
    size_t first = savepoint->has_own_name ? count - 1 : savepoint->first_executed;
    savepoint->has_own_name |= depth < savepoints->count;
    for (size_t i = first; savepoint->has_own_name && i < count; i++)
        if (executed[i].savepoint_depth == depth)
            executed[i].statement =
                statement_cache_number_savepoint(cache, executed[i].statement, depth);
}
