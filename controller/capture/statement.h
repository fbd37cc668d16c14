// One statement of a log, taken apart by PostgreSQL's own parser into its wording and its values.
#pragma once

#include "common/base/text.h"

// Stands in a statement's wording for one of its slots.
#define SLOT_MARK "\x01"

enum statement_kind {
    STATEMENT_WORK,
    STATEMENT_BEGIN,
    STATEMENT_END,         // COMMIT or ROLLBACK
    STATEMENT_ROLLBACK_TO, // a savepoint
    STATEMENT_SETTING,     // Its wording is lines of NAME=VALUE; NAME= resets one, and "=" all.
    STATEMENT_IGNORED,     // It changes nothing that a script could notice.
    STATEMENT_SEVERAL,     // The text has to be split.
};

// Why a transaction is left out.
enum omission {
    KEPT,
    OMITTED_RARE,
    OMITTED_CUT,
    OMITTED_FAILED,
    OMITTED_DDL,
    OMITTED_COPY,
    OMITTED_CURSOR,
    OMITTED_PASSWORD,
    OMITTED_PARAMETERS,
    OMITTED_LONG,
    OMITTED_WRITING,
    OMITTED_OTHER,
    OMISSIONS,
};

// The types that a literal has in SQL, as bits.
enum value_type {
    TYPE_INT4 = 1,
    TYPE_INT8 = 2,
    TYPE_NUMERIC = 4,
    TYPE_BOOL = 8,
    TYPE_UNKNOWN = 16, // a string or a parameter
};

// For a place whose surroundings would give a parameter no type.
enum slot_typing {
    TYPED_BY_PLACE,
    TYPED_AS_TEXT,
    TYPED_BY_VALUE,
};

// A place for one value, or for the array that a list of them becomes.
struct slot {
    enum slot_typing typing;
    bool is_list;
    unsigned types_seen;
};

struct statement {
    const char *wording;
    enum statement_kind kind;
    enum omission omission;
    const char *name; // "update-orders"; NULL without a table or a function
    bool inserts;
    bool only_reads;
    bool writes;
    bool needs_literals; // With parameters, the server could not match two of its expressions.
    size_t slot_count;
    struct slot *slots;
};

// A literal or a parameter in the text that was taken apart.
struct literal {
    size_t start;
    size_t end;
    size_t slot;
    size_t parameter;  // from 1; 0 for a literal
    const char *value; // NULL for NULL
    enum value_type type;
};

struct analysis {
    struct statement statement;
    size_t literal_count;
    struct literal *literals;
};

// All that it points to lives in the arena.
struct analysis statement_analyse(const char *text, struct arena *arena);
// Calls `take` for each statement of a text of the kind STATEMENT_SEVERAL.
void statement_split(const char *text, void (*take)(void *context, const char *text, bool is_last),
                     void *context);
// The type of the number with which the text starts, and its length; 0 if there is none.
size_t statement_scan_number(const char *text, enum value_type *type);
