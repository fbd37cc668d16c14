// How values are written in result files: times of day, and the members of JSON objects.
#pragma once

#include "common/base/text.h"
#include "common/measure/histogram.h"
#include "run.pb-c.h"

#include <jansson.h>

enum {
    RESULT_FORMAT = 1, // the format version of result.json
    RESULT_DIGITS = 15 // the significant digits of its numbers
};

// Formats a time in UTC, as in 2026-03-01T12:00:00.000000Z.
struct short_text timestamp_text(int64_t unix_ns);
// Returns a fingerprint of a script's text: its CRC-32, in hexadecimal. Passwords are hidden first,
// so a script and its stored copy have the same fingerprint, and it cannot confirm a guessed
// password.
struct short_text script_fingerprint(const Pb__Script *script);
// Like script_fingerprint, but for an event's SQL.
struct short_text sql_fingerprint(const char *sql);
// Returns the string under that key, or "" if the object has no string there.
const char *text_at(const json_t *object, const char *key);

// Sets a member of a JSON object, and takes ownership of `value`. In all of the put_ functions,
// NULL and values that JSON cannot hold, such as NAN, become null.
void put_value(json_t *object, const char *key, json_t *value);
void put_number(json_t *object, const char *key, double number);
void put_count(json_t *object, const char *key, uint64_t count);
void put_flag(json_t *object, const char *key, bool flag);
// Stores a copy of the text in which unprintable characters have been replaced.
void put_text(json_t *object, const char *key, const char *text);
// Stores each uint64 field of the message that is not repeated, under its name in the .proto file.
void put_counters(json_t *object, const ProtobufCMessage *message);

// These add an object or an array and return it, so that the caller can fill it. put_spread's
// object already holds the count, minimum, mean and maximum of some values.
json_t *put_spread(json_t *parent, const char *key, const struct spread *spread);
json_t *put_object(json_t *parent, const char *key);
json_t *put_array(json_t *parent, const char *key);
json_t *append_object(json_t *array);

// Prints the root and frees it. The caller checks `out` for errors.
void print_json(json_t *root, FILE *out);
