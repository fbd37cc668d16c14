// An error message for the user. A function that can fail returns false or NULL and fills one in,
// and its callers may add context to it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    ERROR_MESSAGE_BYTES = 1024
};

struct error {
    char message[ERROR_MESSAGE_BYTES]; // the cause, then the remedy; never a password
};

// Both return false, so that a caller can write `return error_set(...)`.
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Puts "context: " in front of the message.
bool error_wrap(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Checks that a field of a decoded message is between `min` and `max`. If it is not, fills `error`
// and returns false.
bool error_unless_between(struct error *error, const char *name, int64_t value, int64_t min,
                          int64_t max);
