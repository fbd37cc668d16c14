#include "common/script/value.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool number_from_text(const char *text, struct script_value *value)
{
    char *end;
    errno = 0;
    *value = script_integer(strtoll(text, &end, 10));
    if (*end) {
        errno = 0;
        *value = script_double(strtod(text, &end));
    }
    return !*end && errno == 0;
}

bool script_value_from_text(const char *text, struct script_value *value)
{
    size_t length = strlen(text);
    if (length == 0)
        return false;
    if (*text <= '9')
        return number_from_text(text, value);
    if (!strcasecmp(text, "null"))
        *value = (struct script_value){.type = SCRIPT_NULL};
    else if (!strncasecmp(text, "true", length) || !strncasecmp(text, "yes", length) ||
             !strcasecmp(text, "on"))
        *value = script_boolean(true);
    else if (!strncasecmp(text, "false", length) || !strncasecmp(text, "no", length) ||
             (length > 1 && !strncasecmp(text, "off", length)))
        *value = script_boolean(false);
    else
        return number_from_text(text, value);
    return true;
}

static size_t copy_word(char *text, const char *word)
{
    return (size_t)(stpcpy(text, word) - text);
}

// Formats an integer without printf, which would cost several times as much. Nearly every
// transaction formats one.
static size_t integer_to_text(int64_t integer, char *text)
{
    char digits[SCRIPT_VALUE_TEXT_BYTES];
    char *first = digits + sizeof digits - 1;
    *first = '\0';
    uint64_t rest = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (integer < 0)
        *--first = '-';
    return copy_word(text, first);
}

size_t script_value_to_text(struct script_value value, char text[SCRIPT_VALUE_TEXT_BYTES])
{
    if (value.type == SCRIPT_INTEGER)
        return integer_to_text(value.integer, text);
    if (value.type == SCRIPT_NULL)
        return copy_word(text, "NULL");
    if (value.type == SCRIPT_BOOLEAN)
        return copy_word(text, value.integer ? "true" : "false");
    if (isnan(value.real))
        return copy_word(text, "NaN");
    if (isinf(value.real))
        return copy_word(text, value.real > 0 ? "Infinity" : "-Infinity");
    return (size_t)strfromd(text, SCRIPT_VALUE_TEXT_BYTES, "%.15g", value.real);
}

bool script_value_to_double(struct script_value value, double *real, struct error *error)
{
    *real = value.type == SCRIPT_DOUBLE ? value.real : (double)value.integer;
    return value.type != SCRIPT_BOOLEAN ||
           error_set(error, "a boolean stands where a number is needed; convert it with "
                            "CASE WHEN ... THEN 1 ELSE 0 END");
}

bool script_value_to_integer(struct script_value value, int64_t *integer, struct error *error)
{
    *integer = value.integer;
    if (value.type == SCRIPT_INTEGER)
        return true;
    double real;
    if (!script_value_to_double(value, &real, error))
        return false;
    if (!(real >= -0x1p63 && real < 0x1p63))
        return error_set(error, "%g does not fit in a 64-bit integer", real);
    *integer = llrint(real);
    return true;
}

bool script_value_check_boolean(struct script_value value, struct error *error)
{
    return value.type == SCRIPT_BOOLEAN ||
           error_set(error, "AND, OR and NOT need booleans, not numbers; compare the number, "
                            "as in :x <> 0");
}
