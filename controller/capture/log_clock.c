#include "controller/capture/log_clock.h"

#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    HALF_HOUR_S = 1800
};

// Parses a log entry's time into seconds since 1970, ignoring its time zone.
static double read_local_time_s(struct log_clock *clock, const char *text)
{
    size_t length = sizeof clock->time_text - 1;
    if (strnlen(text, length) < length || text[4] != '-')
        return strtod(text, NULL);
    if (strncmp(text, clock->time_text, length) != 0) {
        struct tm time = {0};
        memcpy(clock->time_text, text, length);
        clock->unix_s = strptime(text, "%Y-%m-%d %H:%M:%S", &time) ? timegm(&time) : clock->unix_s;
    }
    return (double)clock->unix_s +
           (text[length] == '.' ? (double)strtol(text + length + 1, NULL, 10) / 1000 : 0);
}

// When daylight saving time begins or ends, the zone's name changes and the clock jumps by a whole
// number of half hours. This takes the jump out, so that the log keeps its true length.
double log_clock_read_s(struct log_clock *clock, double latest_s, const char *text)
{
    double at_s = read_local_time_s(clock, text) + clock->shift_s;
    const char *space = strrchr(text, ' '), *zone = space ? space + 1 : "";
    if (strncmp(zone, clock->zone, sizeof clock->zone - 1) != 0) {
        double jump_s =
            *clock->zone && *zone ? HALF_HOUR_S * round((at_s - latest_s) / HALF_HOUR_S) : 0;
        text_copy(clock->zone, sizeof clock->zone, zone);
        clock->shift_s -= jump_s;
        at_s -= jump_s;
    }
    return at_s;
}
