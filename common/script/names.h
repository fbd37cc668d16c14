// The variables that a set of scripts mentions. Each has a slot, the same in every client. A name
// that only a query's column has needs none, since nothing could read it.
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
    bool is_assigned;   // by some \set or \pick
    bool holds_value;   // it may have a text that must be bound or quoted, and never pasted
};

struct script_names {
    void *tree;
    int64_t scale;
    uint32_t count;
    struct script_name *by_slot[AUTOMATIC_SLOTS + MAX_SCRIPT_VARIABLES];
};

// They live in the arena, but must be released before it.
struct script_names *script_names_new(struct arena *arena, int64_t scale);
void script_names_release(struct script_names *names);
// NULL if there is none.
struct script_name *script_names_find(const struct script_names *names, const char *text,
                                      size_t length);
// Finds or adds it. NULL if there are too many.
struct script_name *script_names_add(struct script_names *names, struct arena *arena,
                                     const char *text, size_t length);

// Of the longest name at the start of `text`; 0 if there is none.
size_t script_name_length(const char *text);
