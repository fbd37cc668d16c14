// The operators and functions that evaluate all their arguments.
#pragma once

#include "common/script/draws.h"
#include "common/script/value.h"

enum script_function {
    // In double if an argument is one, else in integers.
    FUNCTION_ADD,
    FUNCTION_SUBTRACT,
    FUNCTION_MULTIPLY,
    FUNCTION_DIVIDE,
    FUNCTION_EQUAL,
    FUNCTION_UNEQUAL,
    FUNCTION_LESS,
    FUNCTION_LESS_OR_EQUAL,
    FUNCTION_ABS,
    FUNCTION_LEAST,
    FUNCTION_GREATEST,
    // In integers.
    FUNCTION_INT,
    FUNCTION_MOD,
    FUNCTION_BIT_AND,
    FUNCTION_BIT_OR,
    FUNCTION_BIT_XOR,
    FUNCTION_SHIFT_LEFT,
    FUNCTION_SHIFT_RIGHT,
    FUNCTION_HASH_FNV1A,
    FUNCTION_HASH_MURMUR2,
    FUNCTION_PERMUTE,
    // In double.
    FUNCTION_DOUBLE,
    FUNCTION_EXP,
    FUNCTION_LN,
    FUNCTION_SQRT,
    FUNCTION_POW,
    FUNCTION_PI,
    // Draws.
    FUNCTION_RANDOM,
    FUNCTION_EXPONENTIAL,
    FUNCTION_GAUSSIAN,
    FUNCTION_ZIPFIAN,
    // The rest.
    FUNCTION_NOT,
    FUNCTION_IS,
    FUNCTION_DEBUG, // gives its argument; the client prints it
    // These have operations of their own.
    FUNCTION_UNIQUE_ID,
    FUNCTION_UUID,
    FUNCTION_TEXT,
};

// Leaves the result in values[0], which must exist even without arguments.
bool script_function_apply(enum script_function function, struct script_value *values, size_t count,
                           struct draw_state *draws, struct error *error);
