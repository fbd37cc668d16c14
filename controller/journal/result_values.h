// How values are written in result files: times of day, and the members of JSON objects.
#pragma once

#include "common/base/text.h"
#include "common/measure/histogram.h"
#include "run.pb-c.h"

#include <jansson.h>

enum {
    RESULT_FORMAT = 1 // of result.json
};

// 2026-03-01T12:00:00.000000Z
struct short_text timestamp_text(int64_t unix_ns);
// What tells one text of a script from another: its CRC-32, in hexadecimal. Passwords are hidden
// first, so a script and its stored copy have the same one, and it cannot confirm a guessed
// password.
struct short_text script_fingerprint(const Pb__Script *script);
// The same for an event's SQL.
struct short_text sql_fingerprint(const char *sql);
// "" unless the object has text under that key.
const char *text_at(const json_t *object, const char *key);

// Takes over `value`. Here and below, NULL and what JSON cannot hold, such as NAN, become null.
void put_value(json_t *object, const char *key, json_t *value);
void put_number(json_t *object, const char *key, double number);
void put_count(json_t *object, const char *key, uint64_t count);
void put_flag(json_t *object, const char *key, bool flag);
// Makes the text printable.
void put_text(json_t *object, const char *key, const char *text);
// Each single uint64 field, under its name in the protocol.
void put_counters(json_t *object, const ProtobufCMessage *message);

// These return what they added, to be filled.
json_t *put_spread(json_t *parent, const char *key, const struct spread *spread);
json_t *put_object(json_t *parent, const char *key);
json_t *put_array(json_t *parent, const char *key);
json_t *append_object(json_t *array);

// Prints the root and frees it. The caller checks `out` for errors.
void print_json(json_t *root, FILE *out);
