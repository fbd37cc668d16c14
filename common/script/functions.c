#include "common/script/functions.h"

#include <inttypes.h>
#include <math.h>

enum {
    MAX_ARGUMENTS = 16
};

static bool give(struct script_value *result, struct script_value value)
{
    *result = value;
    return true;
}

static bool give_bits(struct script_value *result, uint64_t bits)
{
    return give(result, script_integer((int64_t)bits));
}

static bool overflowed(int64_t a, char sign, int64_t b, struct error *error)
{
    return error_set(error,
                     "%" PRId64 " %c %" PRId64 " does not fit in a 64-bit integer; use smaller "
                     "numbers, or double()",
                     a, sign, b);
}

static bool divide(enum script_function function, int64_t a, int64_t b, struct script_value *result,
                   struct error *error)
{
    if (b == 0)
        return error_set(error, "division by zero");
    if (function == FUNCTION_MOD)
        return give(result, script_integer(b == -1 ? 0 : a % b));
    return a == INT64_MIN && b == -1 ? overflowed(a, '/', b, error)
                                     : give(result, script_integer(a / b));
}

static bool apply_to_integers(enum script_function function, struct script_value *values,
                              size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!script_value_to_integer(values[i], &values[i].integer, error))
            return false;
        values[i].type = SCRIPT_INTEGER;
    }
    int64_t a = values[0].integer, b = count > 1 ? values[1].integer : 0;
    switch (function) {
    case FUNCTION_ADD:
        return !__builtin_add_overflow(a, b, &values->integer) || overflowed(a, '+', b, error);
    case FUNCTION_SUBTRACT:
        return !__builtin_sub_overflow(a, b, &values->integer) || overflowed(a, '-', b, error);
    case FUNCTION_MULTIPLY:
        return !__builtin_mul_overflow(a, b, &values->integer) || overflowed(a, '*', b, error);
    case FUNCTION_DIVIDE:
    case FUNCTION_MOD:
        return divide(function, a, b, values, error);
    case FUNCTION_EQUAL:
        return give(values, script_boolean(a == b));
    case FUNCTION_UNEQUAL:
        return give(values, script_boolean(a != b));
    case FUNCTION_LESS:
        return give(values, script_boolean(a < b));
    case FUNCTION_LESS_OR_EQUAL:
        return give(values, script_boolean(a <= b));
    case FUNCTION_ABS:
        return give_bits(values, a < 0 ? -(uint64_t)a : (uint64_t)a);
    case FUNCTION_LEAST:
    case FUNCTION_GREATEST:
        for (size_t i = 1; i < count; i++)
            if ((values[i].integer < values->integer) == (function == FUNCTION_LEAST))
                *values = values[i];
        return true;
    case FUNCTION_BIT_AND:
        return give(values, script_integer(a & b));
    case FUNCTION_BIT_OR:
        return give(values, script_integer(a | b));
    case FUNCTION_BIT_XOR:
        return give(values, script_integer(a ^ b));
    // The shift count is taken modulo 64, as it is for pgbench on x86-64 and ARM64.
    case FUNCTION_SHIFT_LEFT:
        return give_bits(values, (uint64_t)a << (b & 63));
    case FUNCTION_SHIFT_RIGHT:
        return give(values, script_integer(a >> (b & 63)));
    case FUNCTION_HASH_FNV1A:
        return give_bits(values, draw_hash_fnv1a((uint64_t)a, (uint64_t)b));
    case FUNCTION_HASH_MURMUR2:
        return give_bits(values, draw_hash_murmur2((uint64_t)a, (uint64_t)b));
    case FUNCTION_PERMUTE:
        if (b <= 0)
            return error_set(error, "the size for permute() is %" PRId64 "; it must be above 0", b);
        return give_bits(values,
                         draw_permute((uint64_t)a, (uint64_t)b, (uint64_t)values[2].integer));
    default:
        return true;
    }
}

static bool apply_to_doubles(enum script_function function, struct script_value *values,
                             size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!script_value_to_double(values[i], &values[i].real, error))
            return false;
        values[i].type = SCRIPT_DOUBLE;
    }
    double a = count > 0 ? values[0].real : 0, b = count > 1 ? values[1].real : 0;
    switch (function) {
    case FUNCTION_ADD:
        return give(values, script_double(a + b));
    case FUNCTION_SUBTRACT:
        return give(values, script_double(a - b));
    case FUNCTION_MULTIPLY:
        return give(values, script_double(a * b));
    case FUNCTION_DIVIDE:
        return give(values, script_double(a / b));
    case FUNCTION_EQUAL:
        return give(values, script_boolean(a == b));
    case FUNCTION_UNEQUAL:
        return give(values, script_boolean(a != b));
    case FUNCTION_LESS:
        return give(values, script_boolean(a < b));
    case FUNCTION_LESS_OR_EQUAL:
        return give(values, script_boolean(a <= b));
    case FUNCTION_ABS:
        return give(values, script_double(a < 0 ? -a : a));
    case FUNCTION_LEAST:
    case FUNCTION_GREATEST:
        for (size_t i = 1; i < count; i++)
            if (!(function == FUNCTION_LEAST ? values->real < values[i].real
                                             : values->real > values[i].real))
                *values = values[i];
        return true;
    case FUNCTION_EXP:
        return give(values, script_double(exp(a)));
    case FUNCTION_LN:
        return give(values, script_double(log(a)));
    case FUNCTION_SQRT:
        return give(values, script_double(sqrt(a)));
    case FUNCTION_POW:
        return give(values, script_double(pow(a, b)));
    case FUNCTION_PI:
        return give(values, script_double(M_PI));
    default:
        return true;
    }
}

static bool bad_parameter(const char *distribution, double parameter, const char *range,
                          struct error *error)
{
    return error_set(error, "the parameter of random_%s() is %g; it must be %s", distribution,
                     parameter, range);
}

static bool apply_draw(enum script_function function, struct script_value *values,
                       struct draw_state *draws, struct error *error)
{
    int64_t low, high, last;
    if (!script_value_to_integer(values[0], &low, error) ||
        !script_value_to_integer(values[1], &high, error))
        return false;
    if (low > high || __builtin_sub_overflow(high, low, &last) || last == INT64_MAX)
        return error_set(error, "the random range from %" PRId64 " to %" PRId64 " is %s", low, high,
                         low > high ? "empty; put the lower bound first"
                                    : "too wide; it may hold 2^63 - 1 values");
    uint64_t first = (uint64_t)low, count = (uint64_t)last + 1;
    if (function == FUNCTION_RANDOM)
        return give_bits(values, first + draw_up_to(draws, count - 1));
    double parameter;
    if (!script_value_to_double(values[2], &parameter, error))
        return false;
    if (function == FUNCTION_EXPONENTIAL)
        return parameter > 0 ? give_bits(values, first + draw_exponential(draws, count, parameter))
                             : bad_parameter("exponential", parameter, "above 0", error);
    if (function == FUNCTION_GAUSSIAN)
        return parameter >= 2 ? give_bits(values, first + draw_gaussian(draws, count, parameter))
                              : bad_parameter("gaussian", parameter, "at least 2", error);
    return parameter >= 1.001 && parameter <= 1000
               ? give_bits(values, first + draw_zipfian(draws, count, parameter))
               : bad_parameter("zipfian", parameter, "from 1.001 to 1000", error);
}

bool script_function_apply(enum script_function function, struct script_value *values, size_t count,
                           struct draw_state *draws, struct error *error)
{
    if (function == FUNCTION_DEBUG)
        return true;
    if (function == FUNCTION_IS) // its right side is NULL, TRUE or FALSE
        return give(values, script_boolean(values[0].type == values[1].type &&
                                           values[0].integer == values[1].integer));
    if (count > MAX_ARGUMENTS)
        return error_set(error, "least() and greatest() take at most %d arguments; nest the calls",
                         MAX_ARGUMENTS);
    bool has_double = false;
    for (size_t i = 0; i < count; i++) {
        if (values[i].type == SCRIPT_NULL)
            return give(values, values[i]);
        has_double |= values[i].type == SCRIPT_DOUBLE;
    }
    if (function == FUNCTION_NOT)
        return script_value_check_boolean(*values, error) &&
               give(values, script_boolean(!values->integer));
    if (function >= FUNCTION_RANDOM)
        return apply_draw(function, values, draws, error);
    if (function >= FUNCTION_DOUBLE || (function < FUNCTION_INT && has_double))
        return apply_to_doubles(function, values, count, error);
    return apply_to_integers(function, values, count, error);
}
