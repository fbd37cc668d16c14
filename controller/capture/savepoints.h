// Follows the savepoints of one open transaction. Applications often give each savepoint a new
// name, so a script calls them all "point". That is right while a statement refers to the innermost
// one. A savepoint that a statement reaches past an inner one gets a name of its own.
#pragma once

#include "controller/capture/capture.h"

struct savepoint {
    uint64_t name_hash;
    size_t first_executed;       // the place of its SAVEPOINT among the transaction's statements
    struct capture_group *group; // stands for the session's settings when it was made
    bool has_own_name;
};

// It starts as {0}, and the owner frees `items`. The outermost savepoint comes first.
struct savepoints {
    struct savepoint *items;
    uint32_t count;
};

// `text` is the logged statement, here and below. Returns the new savepoint's depth, from 1.
uint32_t savepoints_add(struct savepoints *savepoints, const char *text, size_t first_executed,
                        struct capture_group *group);
// The depth of the savepoint that a RELEASE or a ROLLBACK TO refers to, or 0 if it is unknown.
uint32_t savepoints_find(const struct savepoints *savepoints, const char *text);
// Call it when the last of the `count` statements refers to the savepoint at that depth. If the
// savepoint needs a name of its own, its statements are replaced with ones that have it.
void savepoints_name(struct savepoints *savepoints, uint32_t depth, struct statement_cache *cache,
                     struct executed *executed, size_t count);
