// The variables that a set of scripts mentions. Each has a slot, which is its index in every
// client's array of variables. A column that \gset stores but no script mentions gets none.
#pragma once

#include "common/base/bounds.h"
#include "common/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

enum script_automatic_slot {
    SLOT_CLIENT_ID,
    SLOT_SCALE,
    SLOT_RANDOM_SEED,
    SLOT_DEFAULT_SEED,
    AUTOMATIC_SLOTS,
};

struct script_name {
    const char *text;
    size_t length;
    uint32_t slot;
    const char *define; // the value from -D, or NULL
    bool is_assigned;   // some \set sets it, or it is a column of a data set
    // It may hold a text from \pick, random_text() or random_uuid(), which is always bound or
    // quoted in SQL.
    bool holds_value;
};

struct script_names {
    void *tree;
    int64_t scale;
    uint32_t count;
    struct script_name *by_slot[AUTOMATIC_SLOTS + MAX_SCRIPT_VARIABLES];
};

// The names live in the arena. Call script_names_release before clearing the arena.
struct script_names *script_names_new(struct arena *arena, int64_t scale);
void script_names_release(struct script_names *names);
// Returns NULL if there is no variable of that name.
struct script_name *script_names_find(const struct script_names *names, const char *text,
                                      size_t length);
// Finds the variable, or adds it. Returns NULL if there are too many.
struct script_name *script_names_add(struct script_names *names, struct arena *arena,
                                     const char *text, size_t length);

// Returns the length of the variable name with which `text` starts, or 0 if it starts with none.
size_t script_name_length(const char *text);

struct sql_token;
// The variable in which \gset with that prefix would store a column that is named by the token.
// Returns NULL if no script mentions it.
const struct script_name *script_names_find_column(const struct script_names *names,
                                                   const char *prefix,
                                                   const struct sql_token *token);
