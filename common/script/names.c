#include "common/script/names.h"

#include "common/base/text.h"
#include "common/script/script.h"
#include "common/script/sql_token.h"
#include <ctype.h>
#include <stdlib.h>

#include <search.h>
#include <string.h>

static int compare_names(const void *left, const void *right)
{
    const struct script_name *a = left, *b = right;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return memcmp(a->text, b->text, a->length);
}

struct script_names *script_names_new(struct arena *arena, int64_t scale)
{
    static const char *const automatic[AUTOMATIC_SLOTS] = {
        [SLOT_CLIENT_ID] = "client_id",
        [SLOT_SCALE] = "scale",
        [SLOT_RANDOM_SEED] = "random_seed",
        [SLOT_DEFAULT_SEED] = "default_seed",
    };
    struct script_names *names = arena_new(arena, 1, sizeof *names);
    names->scale = scale;
    for (size_t slot = 0; slot < AUTOMATIC_SLOTS; slot++)
        script_names_add(names, arena, automatic[slot], strlen(automatic[slot]));
    return names;
}

static void leave_in_arena(void *name)
{
    (void)name;
}

void script_names_release(struct script_names *names)
{
    tdestroy(names->tree, leave_in_arena);
}

struct script_name *script_names_find(const struct script_names *names, const char *text,
                                      size_t length)
{
    struct script_name wanted = {.text = text, .length = length};
    struct script_name **found = tfind(&wanted, &names->tree, compare_names);
    return found ? *found : NULL;
}

struct script_name *script_names_add(struct script_names *names, struct arena *arena,
                                     const char *text, size_t length)
{
    struct script_name *name = script_names_find(names, text, length);
    if (name || names->count == ARRAY_LENGTH(names->by_slot))
        return name;
    name = arena_new(arena, 1, sizeof *name);
    name->text = memcpy(arena_new(arena, length + 1, 1), text, length);
    name->length = length;
    name->slot = names->count;
    names->by_slot[names->count++] = name;
    return tsearch(name, &names->tree, compare_names) ? name : NULL;
}

size_t script_name_length(const char *text)
{
    for (size_t length = 0;; length++) {
        unsigned char c = (unsigned char)text[length];
        bool is_letter = ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c > 127;
        if (!is_letter && !(length > 0 && c >= '0' && c <= '9'))
            return length;
    }
}

bool script_is_variable_name(const char *name)
{
    return *name && !name[script_name_length(name)];
}

const struct script_name *script_names_find_column(const struct script_names *names,
                                                   const char *prefix,
                                                   const struct sql_token *token)
{
    bool is_quoted = token->kind == SQL_QUOTED_NAME && !token->is_unclosed;
    char *text = text_format("%s%.*s", prefix, (int)(token->end - token->start) - 2 * is_quoted,
                             token->start + is_quoted);
    for (char *at = text + strlen(prefix); !is_quoted && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const struct script_name *name = script_names_find(names, text, strlen(text));
    free(text);
    return name;
}
