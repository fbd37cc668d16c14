#include "common/base/error.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

bool error_set(struct error *error, const char *format, ...)
{
    // Format into a separate buffer, because an argument may point into the message itself. The
    // buffer is a little longer than the message, so that text_copy can truncate at a whole UTF-8
    // character.
    char draft[ERROR_MESSAGE_BYTES + 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(draft, sizeof draft, format, arguments);
    va_end(arguments);
    // Hide passwords, because a connection string that was typed in the wrong place may be quoted
    // here as the name of a file or a host.
    text_copy(error->message, sizeof error->message, text_hide_passwords(draft));
    return false;
}

bool error_wrap(struct error *error, const char *format, ...)
{
    char context[ERROR_MESSAGE_BYTES + 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return error_set(error, "%s: %s", context, error->message);
}

bool error_unless_between(struct error *error, const char *name, int64_t value, int64_t min,
                          int64_t max)
{
    return (value >= min && value <= max) ||
           error_set(error, "%s is %" PRId64 ", not from %" PRId64 " to %" PRId64, name, value, min,
                     max);
}
