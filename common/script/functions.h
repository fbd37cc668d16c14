// The operators and functions that evaluate all their arguments.
#pragma once

#include "common/script/draws.h"
#include "common/script/value.h"

enum script_function {
    // These compute with doubles if any argument is a double, and otherwise with integers.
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
    // These compute with integers.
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
    // These compute with doubles.
    FUNCTION_DOUBLE,
    FUNCTION_EXP,
    FUNCTION_LN,
    FUNCTION_SQRT,
    FUNCTION_POW,
    FUNCTION_PI,
    // These draw random numbers.
    FUNCTION_RANDOM,
    FUNCTION_EXPONENTIAL,
    FUNCTION_GAUSSIAN,
    FUNCTION_ZIPFIAN,
    // These three fit none of the groups above.
    FUNCTION_NOT,
    FUNCTION_IS,
    FUNCTION_DEBUG, // returns its argument, which the client prints
    // These are compiled to instructions of their own, and never reach script_function_apply.
    FUNCTION_UNIQUE_ID,
    FUNCTION_UUID,
    FUNCTION_TEXT,
};

// Applies the function to the `count` arguments in `values`, and leaves the result in values[0].
// That element must exist even if `count` is 0.
bool script_function_apply(enum script_function function, struct script_value *values, size_t count,
                           struct draw_state *draws, struct error *error);
