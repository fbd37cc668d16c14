#include "common/base/error.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Both format into a draft, because an argument may be the message itself. The draft is a little
// longer than the message, so that text_copy can cut at a whole character.
enum {
    DRAFT_BYTES = ERROR_MESSAGE_BYTES + 4
};

bool error_set(struct error *error, const char *format, ...)
{
    char draft[DRAFT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(draft, sizeof draft, format, arguments);
    va_end(arguments);
    text_copy(error->message, sizeof error->message, draft);
    return false;
}

bool error_wrap(struct error *error, const char *format, ...)
{
    char draft[DRAFT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(draft, sizeof draft, format, arguments);
    va_end(arguments);
    size_t length = strlen(draft);
    text_copy(draft + length, sizeof draft - length, ": ");
    length = strlen(draft);
    text_copy(draft + length, sizeof draft - length, error->message);
    text_copy(error->message, sizeof error->message, draft);
    return false;
}

bool error_unless_between(struct error *error, const char *name, int64_t value, int64_t min,
                          int64_t max)
{
    return (value >= min && value <= max) ||
           error_set(error, "%s is %" PRId64 ", not from %" PRId64 " to %" PRId64, name, value, min,
                     max);
}
