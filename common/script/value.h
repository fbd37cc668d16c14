// The values of expressions, and their conversions to and from text.
#pragma once

#include "common/base/error.h"

#include <stddef.h>

enum script_type {
    SCRIPT_NULL,
    SCRIPT_BOOLEAN,
    SCRIPT_INTEGER,
    SCRIPT_DOUBLE,
};

struct script_value {
    enum script_type type;
    union {
        int64_t integer; // 0 or 1 for a boolean, 0 for NULL
        double real;
    };
};

enum {
    SCRIPT_VALUE_TEXT_BYTES = 32
};

static inline struct script_value script_boolean(bool truth)
{
    return (struct script_value){.type = SCRIPT_BOOLEAN, .integer = truth};
}

static inline struct script_value script_integer(int64_t integer)
{
    return (struct script_value){.type = SCRIPT_INTEGER, .integer = integer};
}

static inline struct script_value script_double(double real)
{
    return (struct script_value){.type = SCRIPT_DOUBLE, .real = real};
}

// Whether the value counts as true in an \if or a WHEN.
static inline bool script_value_holds(struct script_value value)
{
    return value.type == SCRIPT_DOUBLE ? value.real != 0 : value.integer != 0;
}

// Parses a value. It returns false unless the whole text is NULL, a boolean or a number in range.
bool script_value_from_text(const char *text, struct script_value *value);
// Writes the value as text, and returns the text's length.
size_t script_value_to_text(struct script_value value, char text[SCRIPT_VALUE_TEXT_BYTES]);

// The value must not be NULL. A double is rounded to the nearest integer, with ties to even.
bool script_value_to_integer(struct script_value value, int64_t *integer, struct error *error);
bool script_value_to_double(struct script_value value, double *real, struct error *error);
bool script_value_check_boolean(struct script_value value, struct error *error);
