// What a script is compiled to: one flat list for a stack machine, so that running never recurses.
#pragma once

#include "common/script/functions.h"
#include "common/script/script.h"

enum {
    SCRIPT_STACK_VALUES = 512
};

// A use of a variable, such as :id, in an SQL command.
struct script_reference {
    uint32_t offset;
    uint32_t length;
    uint32_t slot;
    bool is_in_quotes; // or in a comment
};

struct script_sql {
    uint32_t number;  // of its script_command
    const char *text; // with its references, and with \; and \: resolved
    uint32_t length;
    const struct script_reference *references;
    uint32_t reference_count;
    const char *prefix; // of \gset or \aset; NULL without them
};

// What `operand` holds is in brackets.
enum script_operation {
    OPERATION_PUSH,
    OPERATION_LOAD,      // [slot]
    OPERATION_SET,       // [slot] pops
    OPERATION_COPY,      // [slot] to `target_slot`
    OPERATION_MAKE_UUID, // [slot]
    OPERATION_MAKE_TEXT, // [slot] pops the least and the greatest length
    OPERATION_UNIQUE_ID,
    OPERATION_PICK,
    OPERATION_APPLY,           // [the number of arguments]
    OPERATION_DEBUG,           // [the command's number, as pgbench counts]
    OPERATION_JUMP,            // [target]
    OPERATION_JUMP_UNLESS,     // [target] pops a condition
    OPERATION_AND,             // [target] jumps if the top decides the result, else pops it
    OPERATION_OR,              // the same
    OPERATION_CHECK_BOOLEAN,   // or NULL
    OPERATION_ENTER_STATEMENT, // [its number]
    OPERATION_SQL,
    OPERATION_SLEEP,          // `value` is the nanoseconds
    OPERATION_SLEEP_VARIABLE, // [slot] `value` is the nanoseconds of the unit
    OPERATION_START_PIPELINE,
    OPERATION_SYNC_PIPELINE,
    OPERATION_END_PIPELINE,
    OPERATION_END,
};

struct script_instruction {
    enum script_operation operation;
    uint32_t line;
    uint32_t operand;
    union {
        struct script_value value;
        enum script_function function;
        struct script_sql *sql;
        struct script_pick pick;
        uint32_t target_slot;
    };
};

// Clamped to the range from 0 to the longest run.
int64_t script_sleep_ns(int64_t amount, int64_t unit_ns);
