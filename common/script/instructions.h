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
    bool is_in_quotes; // the reference is inside quotes or inside a comment
};

struct script_sql {
    uint32_t number; // the index of its script_command in the script
    // The SQL with its :variables still in place, and with \; and \: replaced by ; and :.
    const char *text;
    uint32_t length;
    const struct script_reference *references;
    uint32_t reference_count;
    // The prefix for the variables that \gset or \aset stores, or NULL if neither follows the
    // command.
    const char *prefix;
};

// The brackets say what each operation's `operand` holds. A slot is the index of a variable, and a
// target is the index of an instruction.
enum script_operation {
    OPERATION_PUSH,
    OPERATION_LOAD,      // [slot] pushes the variable's value
    OPERATION_SET,       // [slot] pops a value into the variable
    OPERATION_COPY,      // [slot] copies the variable to the one at `target_slot`
    OPERATION_MAKE_UUID, // [slot] stores a random UUID in the variable
    OPERATION_MAKE_TEXT, // [slot] pops the least and greatest length; stores a random text
    OPERATION_UNIQUE_ID,
    OPERATION_PICK,
    OPERATION_APPLY,           // [the number of arguments]
    OPERATION_DEBUG,           // [the command's number, as pgbench counts]
    OPERATION_JUMP,            // [target]
    OPERATION_JUMP_UNLESS,     // [target] pops a condition, and jumps unless it is true
    OPERATION_AND,             // [target] jumps if the top value is false or NULL, else pops it
    OPERATION_OR,              // [target] jumps if the top value is true or NULL, else pops it
    OPERATION_CHECK_BOOLEAN,   // fails unless the top value is a boolean or NULL
    OPERATION_ENTER_STATEMENT, // [the statement's number] starts timing it, for -r
    OPERATION_SQL,
    OPERATION_SLEEP,          // `value` is the time in nanoseconds
    OPERATION_SLEEP_VARIABLE, // [slot] `value` is the length of the unit in nanoseconds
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

// Converts the time of a \sleep to nanoseconds, and clamps it to the range from 0 to MAX_PHASE_S
// seconds.
int64_t script_sleep_ns(int64_t amount, int64_t unit_ns);
