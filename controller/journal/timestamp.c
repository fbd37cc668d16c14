#include "controller/journal/timestamp.h"

#include "common/base/clock.h"

#include <stdio.h>

struct short_text timestamp_text(int64_t unix_ns)
{
    struct timespec time = clock_timespec(unix_ns > 0 ? unix_ns : 0);
    struct tm utc;
    struct short_text result;
    size_t length =
        strftime(result.text, sizeof result.text, "%FT%T", gmtime_r(&time.tv_sec, &utc));
    snprintf(result.text + length, sizeof result.text - length, ".%06dZ",
             (int)(time.tv_nsec / NS_PER_US));
    return result;
}
