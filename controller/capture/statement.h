// Splits one logged statement, with PostgreSQL's own parser, into its wording and its values. The
// wording is the SQL with a mark at each slot, which is a place where a value stood.
#pragma once

#include "common/base/text.h"

// Stands for a slot in a statement's wording.
#define SLOT_MARK "\x01"

enum statement_kind {
    STATEMENT_WORK, // a query, or any other statement that has no kind below
    STATEMENT_BEGIN,
    STATEMENT_COMMIT,
    STATEMENT_ROLLBACK,
    STATEMENT_SAVEPOINT,
    STATEMENT_RELEASE,
    STATEMENT_ROLLBACK_TO,
    // It changes the session's settings. Its wording is lines of NAME=VALUE, where "NAME=" resets
    // one setting and "=" resets all.
    STATEMENT_SETTING,
    STATEMENT_IGNORED, // It changes nothing that a script could notice.
    STATEMENT_SEVERAL, // The text holds several statements, and has to be split.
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

// The type that PostgreSQL gives a literal. Each is a bit, so that a slot can collect several.
enum value_type {
    TYPE_INT4 = 1,
    TYPE_INT8 = 2,
    TYPE_NUMERIC = 4,
    TYPE_BOOL = 8,
    TYPE_UNKNOWN = 16, // a string or a parameter
};

// How a string or a parameter in a slot gets its type. Numbers and booleans are always cast.
enum slot_typing {
    TYPED_BY_PLACE, // The server infers it from the surrounding SQL.
    TYPED_AS_TEXT,  // The server could not infer it, so the script casts the value to text.
    // Like TYPED_AS_TEXT, but a parameter that looks like a number is cast to a number.
    TYPED_BY_VALUE,
};

// A place for one value, or for the array that a list of values becomes.
struct slot {
    enum slot_typing typing;
    bool is_list;
    // The slot is in a subquery, or in an expression such as a comparison or a division, where
    // sending an integer as a numeric could change the plan or the result. A statement with a
    // decimal in this slot is therefore kept apart from one with an integer.
    bool keeps_integers;
    bool has_decimal;    // A decimal stood here. It is set only if keeps_integers is.
    unsigned types_seen; // the bits of enum value_type for all values seen here
};

struct statement {
    const char *wording;
    // The wording without repeated list items; see outline.h. The statement cache sets it, and
    // equal outlines share one pointer.
    const char *outline;
    enum statement_kind kind;
    enum omission omission;
    // A name for a script, such as "update-orders". It is NULL if the statement has neither a table
    // nor a function.
    const char *name;
    bool chains; // It is a COMMIT or ROLLBACK with AND CHAIN.
    // How many calls of set_config() it consists of, if any of them may outlast the transaction.
    // The SET or RESET of a custom setting, such as app.user_id, counts as one call.
    size_t setting_count;
    const char **setting_names; // one for each of those calls; NULL where the name is a slot
    bool calls_set_config;      // It has such a call anywhere, so a value may be a setting's name.
    bool inserts;
    bool only_reads; // It is known to change nothing.
    bool writes;     // It is known to change rows.
    // It has two expressions that must be equal, as in SELECT and GROUP BY. The server cannot see
    // that if they have different parameters, so it needs the simple protocol.
    bool needs_literals;
    size_t slot_count;
    struct slot *slots;
};

// A literal or a parameter in the logged text.
struct literal {
    size_t start; // start and end are offsets in the logged text
    size_t end;
    size_t slot;
    size_t parameter;  // its number, from 1; 0 for a literal
    const char *value; // a null pointer for SQL's NULL
    enum value_type type;
};

struct analysis {
    struct statement statement;
    size_t literal_count;
    struct literal *literals;
};

// Everything that the result points to lives in the arena.
struct analysis statement_analyse(const char *text, struct arena *arena);
// Calls `take` for each statement of a text of the kind STATEMENT_SEVERAL.
void statement_split(const char *text, void (*take)(void *context, const char *text, bool is_last),
                     void *context);
// Returns the length of the number with which the text starts, or 0 if there is none, and sets its
// type.
size_t statement_scan_number(const char *text, enum value_type *type);
