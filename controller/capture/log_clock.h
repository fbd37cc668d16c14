// Reads the times of a log's entries.
#pragma once

#include <stdint.h>

// Initialise it with {0}.
struct log_clock {
    // The latest entry's time to the second, as text and parsed, which saves parsing it again.
    char time_text[20];
    int64_t unix_s;
    char zone[16]; // the name of the latest entry's time zone
    // Added to the log's times, to undo the jumps of daylight saving time.
    double shift_s;
};

// Returns an entry's time in seconds, on a scale that does not jump with daylight saving time.
// `latest_s` is the highest time that it has returned so far.
double log_clock_read_s(struct log_clock *clock, double latest_s, const char *text);
