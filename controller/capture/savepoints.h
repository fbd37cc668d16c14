// Follows the savepoints of one open transaction. Applications often give each savepoint a new
// name, so a script calls them all "point". That is right while a statement refers to the innermost
// one. A savepoint that a statement reaches past an inner one gets a name of its own.
#pragma once

#include "controller/capture/capture.h"

struct savepoint {
    uint64_t name_hash;
    // The index of its SAVEPOINT statement among the transaction's statements.
    size_t first_executed;
    // The session's group when the savepoint was made. ROLLBACK TO restores it, and with it the
    // session's settings.
    struct capture_group *group;
    bool has_own_name;
};

// The open savepoints, with the outermost first. Initialise it with {0}, and free `items`
// afterwards.
struct savepoints {
    struct savepoint *items;
    uint32_t count;
};

// Adds a savepoint, and returns its nesting depth from 1, or 0 if there are too many. Here and in
// savepoints_find, `text` is the statement as logged.
uint32_t savepoints_add(struct savepoints *savepoints, const char *text, size_t first_executed,
                        struct capture_group *group);
// The depth of the savepoint that a RELEASE or a ROLLBACK TO refers to, or 0 if it is unknown.
uint32_t savepoints_find(const struct savepoints *savepoints, const char *text);
// Call it when the last of the `count` statements refers to the savepoint at that depth. If the
// savepoint needs a name of its own, its statements are replaced with ones that have it.
void savepoints_name(struct savepoints *savepoints, uint32_t depth, struct statement_cache *cache,
                     struct executed *executed, size_t count);
